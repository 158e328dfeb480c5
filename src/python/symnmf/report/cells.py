"""What the program does to text in a CSV file."""

import re

# The apostrophe that keeps a spreadsheet from running a ticker as a formula.
FORMULA_GUARD = re.compile(r"^'(?=[' \n]*[=+\-@\t\r])")
