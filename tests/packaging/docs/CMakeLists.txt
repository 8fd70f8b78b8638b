# The manual.

holdfast_python_suites(docs)
