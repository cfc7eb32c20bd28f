"""From rows of many values, with gaps, to softmax conditionals."""
