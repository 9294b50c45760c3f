"""An oracle for each kind of input to `minimize`. It gives a value and a gradient at any flat vector."""
