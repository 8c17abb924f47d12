"""Finding containers and pods, by asking the runtime on their host."""
