"""`minimize`: textbook methods on any function, with the reason why each run ended."""
