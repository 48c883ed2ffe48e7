package units

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// maxBytes is a pebibyte: more than any machine has, and exact in a float64.
const maxBytes = 1 << 50

// quantity is a number and the unit after it, which may be empty.
var quantity = regexp.MustCompile(`^((?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?)\s*([A-Za-z]*)$`)

// thousands is a number whose comma may separate thousands or decimals.
var thousands = regexp.MustCompile(`^[1-9]\d{0,2}(,\d{3})+(\D|$)`)

// ParseBytes reads a size as Kubernetes, Go, Docker or a dashboard writes it: 512Mi, 512M, 1.3GiB,
// 1.3 GB, 1.5g, 1e9 or plain bytes. A size that these would read very differently is an error,
// which says what to write instead.
func ParseBytes(text string) (float64, error) {
	number, unit, err := splitSize(text)
	if err != nil {
		return 0, err
	}
	return size(number, unit)
}

func splitSize(text string) (number, unit string, err error) {
	text = strings.TrimSpace(text)
	if match := quantity.FindStringSubmatch(text); match != nil {
		return match[1], match[2], nil
	}
	point, joined := strings.Replace(text, ",", ".", 1), strings.ReplaceAll(text, ",", "")
	switch {
	case thousands.MatchString(text) && quantity.MatchString(point):
		return "", "", fmt.Errorf("the comma in %s could mean thousands or decimals. Write %s or %s", text, joined, point)
	case thousands.MatchString(text) && quantity.MatchString(joined):
		return "", "", fmt.Errorf("%s has commas. Write %s", text, joined)
	case quantity.MatchString(point):
		return "", "", fmt.Errorf("%s has a comma. Write %s", text, point)
	}
	return "", "", fmt.Errorf("%q is not a size. Write one such as 512Mi, 1.3GiB or 1.3GB", text)
}

func size(number, unit string) (float64, error) {
	if unit == "m" {
		// Kubernetes writes 1.2Gi so. As Docker's mebibytes, such a number would be more than any machine has.
		if n, err := strconv.ParseFloat(number, 64); err == nil && n*MiB > maxBytes {
			return size(strconv.FormatFloat(math.Ceil(n/1000), 'f', 0, 64), "")
		}
		return 0, fmt.Errorf("%sm is thousandths of a byte to Kubernetes and mebibytes to Docker. Write %[1]sMi, or the number of bytes", number)
	}
	scale, known := sizeOf(unit)
	if !known {
		return 0, fmt.Errorf("%s is not a unit of memory. Use B, KiB, MiB, GiB or TiB, or kB, MB, GB or TB", unit)
	}
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || n*scale > maxBytes {
		return 0, errors.New(number + unit + " is more memory than any machine has. Check the unit")
	}
	return math.Round(n * scale), nil
}

// sizeOf returns the bytes in a unit. A lone letter that Kubernetes knows (k, M, G, T) is decimal,
// as it is there. The others (K, g, t) come from Docker, top or ps, where they are binary.
func sizeOf(unit string) (bytes float64, known bool) {
	lower := strings.ToLower(unit)
	if lower == "" || lower == "b" || lower == "byte" || lower == "bytes" {
		return 1, true
	}
	power := float64(strings.IndexByte("kmgt", lower[0]) + 1)
	switch rest := lower[1:]; {
	case power == 0:
		return 0, false
	case rest == "i", rest == "ib", unit == "K", unit == "g", unit == "t":
		return math.Pow(1024, power), true
	case rest == "", rest == "b":
		return math.Pow(1000, power), true
	}
	return 0, false
}
