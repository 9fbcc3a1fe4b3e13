"""One module a suite. A trailing underscore is not part of the suite's name."""
