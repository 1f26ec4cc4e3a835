"""The three tools, and the patient records and equations behind them."""
