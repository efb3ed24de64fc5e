package cli

// PMKeyFlags adds --pm-key and --pm-key-file, whose keys are for pma.Keyed.
func PMKeyFlags() *ClassKeys {
	return classKeyFlags("pm-key", "the `PM_KEY` that guards the counters", "guid2pmkey")
}
