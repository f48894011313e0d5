"""The results of a run, in a folder or in memory: tables, masks, features, labels, exports."""
