package cli

import (
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const maxComplaints = 10

var (
	commentLine = regexp.MustCompile(`(?m)^[ \t]*(#|//).*$`)
	// trailingComment is also looked for in later cells, since a comment can hold the separator.
	trailingComment = regexp.MustCompile(`(?s)(#|//).*`)
	spacedDash      = regexp.MustCompile(`(\w)[ \t]+([-–—])[ \t]+([\da-fA-F]*[.:][\da-fA-F.:]+)`)
	// addressLike is text that was meant as an address, however badly. Dates and times are not.
	addressLike = regexp.MustCompile(`^(\d+\.\d+\.\d+\.\d|\d{3}\.\d{1,3}\.\d{1,3}\b|[\da-fA-F:]*::|[\da-fA-F]{4}:[\da-fA-F]{1,4}:)`)
	hasAddress  = regexp.MustCompile(`\d+\.\d+\.\d+\.\d|[\da-fA-F]::`)
)

// row is one record of a list, with its cells trimmed.
type row struct {
	line  int
	cells []string
}

// addressList is what a file says.
type addressList struct {
	ranges []v1alpha1.Range
	// titles are the lines that mention an address and were not read as one.
	titles []int
}

// parseAddressList reads one address, CIDR or range a line, alone or as one column of a
// table. Lines above the first are a title or a header. column counts from 1, and 0 means to find it.
func parseAddressList(text string, column int) (addressList, error) {
	text = commentLine.ReplaceAllString(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "")
	var rows []row
	best, found := 0, column-1
	// The right separator is the one that puts the most addresses in one column.
	for _, separator := range ",;\t| " {
		candidate := splitRows(text, separator)
		for index, count := range countAddresses(candidate) {
			if count > best && (column == 0 || index == column-1) {
				rows, best, found = candidate, count, index
			}
		}
	}
	if best == 0 {
		return addressList{}, errors.New("found no IP, CIDR or range")
	}
	return readColumn(rows, found, column != 0)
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
		rows = append(rows, row{line, tidy(cells)})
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
				counts[i] += maxListBytes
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

func readColumn(rows []row, column int, chosen bool) (addressList, error) {
	var list addressList
	var complaints []error
	for _, r := range rows {
		parsed, isData, err := r.read(column, chosen, len(list.ranges)+len(complaints) > 0)
		switch {
		case err != nil:
			complaints = append(complaints, fmt.Errorf("line %d: %w", r.line, err))
		case isData:
			list.ranges = append(list.ranges, parsed)
		case !chosen && slices.ContainsFunc(r.cells, hasAddress.MatchString):
			list.titles = append(list.titles, r.line)
		}
	}
	if more := len(complaints) - maxComplaints; more > 0 {
		complaints = append(complaints[:maxComplaints], fmt.Errorf("and %d more lines", more))
	}
	return list, errors.Join(complaints...)
}

func (r row) read(column int, chosen, pastHeader bool) (parsed v1alpha1.Range, isData bool, err error) {
	for i, cell := range r.cells {
		_, later, _ := strings.Cut(cell, "\n")
		switch {
		case slices.ContainsFunc(strings.Split(later, "\n"), func(line string) bool { return hasAddress.MatchString(line) }):
			return parsed, false, errors.New("a quoted cell runs on over lines that have addresses: close the quote, or put the cell on one line")
		case i != column && !chosen && (isRange(cell) || addressLike.MatchString(cell) && !strings.Contains(cell, " ")):
			return parsed, false, fmt.Errorf("columns %d and %d both hold addresses: choose one with --column", min(i, column)+1, max(i, column)+1)
		}
	}
	cell := strings.Join(r.cells, "")
	if column < len(r.cells) {
		cell = r.cells[column]
	}
	parsed, err = v1alpha1.ParseRange(cell)
	if err != nil && (cell == "" || !pastHeader && !addressLike.MatchString(cell)) {
		return parsed, false, nil
	}
	return parsed, err == nil, err
}
