"""Methods with one unknown for each row, for problems with many columns."""
