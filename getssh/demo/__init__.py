"""`getssh demo`: a guided incident in a scratch folder. No other command loads this package."""
