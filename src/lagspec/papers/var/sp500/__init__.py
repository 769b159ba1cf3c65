"""The slides' figure of Granger effects among S&P 500 log returns, in two pairs of sectors."""
