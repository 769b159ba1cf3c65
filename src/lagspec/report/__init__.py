"""What the workflow renders from stored tables: figures, the scorecard and pages."""
