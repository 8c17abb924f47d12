import sys

if __name__ == "__main__":
    # `python -m` puts the current folder first, where the user's own tools/ or providers/ would hide ours.
    sys.path.append(sys.path.pop(0))
    from getssh.cli import main

    sys.exit(main())
