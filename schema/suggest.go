package schema

import (
	"fmt"
	"strings"
)

// Suggest returns `; did you mean "x"?` for the known word that is closest to
// word, or "" if none is close.
func Suggest(word string, known []string) string {
	if match := findClosest(word, known); match != "" {
		return fmt.Sprintf("; did you mean %q?", match)
	}
	return ""
}

// findClosest matches a synonym, or else allows one edit for every three letters, and ignores case.
func findClosest(word string, known []string) string {
	typed := []rune(strings.ToLower(word))
	match, fewest := Synonym(word, known), max(len(typed)/3, 1)+1
	if match != "" {
		return match
	}
	for _, candidate := range known {
		meant := []rune(strings.ToLower(candidate))
		if len(typed)-len(meant) >= fewest {
			continue
		}
		if slips := editDistance(typed, meant); slips < fewest && slips < len(meant) {
			match, fewest = candidate, slips
		}
	}
	return match
}

// editDistance counts insertions, deletions, replacements and swaps of neighbors.
func editDistance(a, b []rune) int {
	older, previous, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, previous, row = previous, row, older
		row[0] = i + 1
		for j := range b {
			replace := previous[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, previous[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}

// joinAlternatives lists words as "a, b or c".
func joinAlternatives(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// withArticle puts "a" or "an" before a noun.
func withArticle(noun string) string {
	if strings.IndexAny(noun, "aeiou") == 0 {
		return "an " + noun
	}
	return "a " + noun
}
