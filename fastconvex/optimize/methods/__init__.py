"""The methods. They see only an oracle, and leave it to the run to stop them."""
