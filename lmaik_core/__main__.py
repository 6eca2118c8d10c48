"""`python -m lmaik_core` is `lmaik`; `torchrun -m` needs this form."""

from .cli import main

if __name__ == "__main__":
    raise SystemExit(main())
