#!/usr/bin/env python3
"""The `tenon` command of a wheel: hands over to the program inside the package."""

import importlib.util
import os
import sys

# Under `pip install --target`, the package is in the folder above this script.
sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
package = importlib.util.find_spec("tenon")
if package is None or package.origin is None:
    sys.exit("tenon: the tenon package is not on this Python's path")
program = os.path.join(os.path.dirname(package.origin), "bin", "tenon")
os.execv(program, [program, *sys.argv[1:]])
