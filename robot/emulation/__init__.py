"""What the emulators share: wheels in a world, a faulty line, and a port to serve it on."""
