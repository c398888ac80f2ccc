"""The one internal model: plain, validated values that every other package speaks."""
