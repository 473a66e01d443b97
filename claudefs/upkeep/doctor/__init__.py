"""Looking a root over for what is damaged, stuck or about to be lost. It changes nothing."""
