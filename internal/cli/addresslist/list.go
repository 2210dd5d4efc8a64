// Package addresslist reads IPs, CIDRs and ranges from arguments, and from lists as people keep them.
package addresslist

import (
	"encoding/csv"
	"errors"
	"regexp"
	"strings"
	"unicode"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

// MaxBytes is the size of the largest list.
const MaxBytes = 16 << 20

var errNoAddress = errors.New("found no IP, CIDR or range")

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*(#|//).*$`)
	// trailingComment is also looked for in later cells, since a comment can hold the separator.
	trailingComment = regexp.MustCompile(`(?s)(#|//).*`)
	spacedDash      = regexp.MustCompile(`(\w)[ \t]+([-–—])[ \t]+([\da-fA-F]*[.:][\da-fA-F.:]+)`)
	// addressLike is text that was meant as an address, however badly. Dates and times are not.
	addressLike = regexp.MustCompile(`^(\d\w*\.\w+\.\w+\.\w|\d{9,12}$|\d{3}\.\d{1,3}\.\d{1,3}\b|[\da-fA-F:]*::|[\da-fA-F]{4}:[\da-fA-F]{1,4}:)`)
)

// row is one record of a list, with its cells trimmed.
type row struct {
	line  int
	cells []string
}

// List is what a file says.
type List struct {
	Ranges []v1alpha1.Range
	// Titles are the lines that mention an address and were not read as one.
	Titles []int
}

// Parse reads one address, CIDR or range a line, alone or as one column of a
// table. Lines above the first are a title or a header. column counts from 1, and 0 means to find it.
func Parse(text string, column int) (List, error) {
	text = commentLine.ReplaceAllString(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "")
	list, err := parseTable(text, ",;\t|", column)
	// Spaces come last: they also split a title, and hide an empty cell.
	if err != nil && (column == 0 || !strings.ContainsAny(text, ",;\t|")) {
		if spaced, spacedErr := parseTable(text, " ", column); spacedErr == nil || errors.Is(err, errNoAddress) || errors.Is(err, errSpaces) {
			return spaced, spacedErr
		}
	}
	return list, err
}

// parseTable takes the separator that puts the most addresses in one column.
func parseTable(text, separators string, column int) (List, error) {
	t, best := table{chosen: column != 0}, 0
	for _, separator := range separators {
		rows := splitRows(text, separator)
		for index, count := range countAddresses(rows) {
			if count > best && (column == 0 || index == column-1) {
				t.rows, t.column, t.spaced, best = rows, index, separator == ' ', count
			}
		}
	}
	if best == 0 {
		return List{}, errNoAddress
	}
	return t.read()
}

func splitRows(text string, separator rune) []row {
	if separator == ' ' {
		text = spacedDash.ReplaceAllString(strings.ReplaceAll(text, "\t", " "), "$1$2$3")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.LazyQuotes, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, true, -1, separator != '\t'
	var rows []row
	for {
		cells, err := reader.Read()
		if err != nil {
			return rows // With lazy quotes and no field count, that is io.EOF.
		}
		line, _ := reader.FieldPos(0)
		// A spreadsheet puts quotes around a comment that has the separator in it.
		if cells = tidy(cells); !commentLine.MatchString(strings.SplitN(cells[0], "\n", 2)[0]) {
			rows = append(rows, row{line, cells})
		}
	}
}

// tidy trims cells, and drops a comment that follows an address.
func tidy(cells []string) []string {
	seen := false
	for i, cell := range cells {
		cells[i] = trim(cell)
		seen = seen || addressLike.MatchString(cells[i])
		isComment := strings.HasPrefix(cells[i], "#") || strings.HasPrefix(cells[i], "//") ||
			addressLike.MatchString(cells[i]) && trailingComment.MatchString(cells[i])
		if seen && isComment && !strings.Contains(cell, "\n") {
			cells[i] = trim(trailingComment.ReplaceAllString(cells[i], ""))
			return cells[:i+1]
		}
	}
	return cells
}

// trim also takes off what spreadsheets put around text: 'text and ="text".
func trim(cell string) string {
	return strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) || strings.ContainsRune(`"'=‘’“”`, r)
	})
}

// countAddresses scores each column. An address that parses counts for more than a cell that only starts like one.
func countAddresses(rows []row) []int {
	var counts []int
	for _, r := range rows {
		for i, cell := range r.cells {
			if !addressLike.MatchString(cell) && !isRange(cell) {
				continue
			}
			counts = append(counts, make([]int, max(0, i+1-len(counts)))...)
			if counts[i]++; isRange(cell) {
				counts[i] += MaxBytes
			}
		}
	}
	return counts
}

func isRange(cell string) bool {
	if !strings.ContainsAny(cell, ".:") {
		return false
	}
	_, err := v1alpha1.ParseRange(cell)
	return err == nil
}
