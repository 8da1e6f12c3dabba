"""How the cases are assembled, run and compared."""
