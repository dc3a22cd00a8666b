"""One module a suite. Each public function in it is a case, which prints its own rows."""
