"""The slides of Lv, Cui and Liu on structured vector autoregressions."""
