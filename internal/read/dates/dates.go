// Package dates finds a date in a file's name, a line or a table's cell, and settles whether the
// dates of one writer have the day or the month first.
package dates

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An Order says which of the first two numbers in 01/02/2026 is the day.
type Order uint8

// The orders.
const (
	DayFirst Order = iota
	MonthFirst
)

// A Date is the time that a text means in each Order, or zero where it means none. One with no zone is in UTC.
type Date [2]time.Time

// Exact returns the Date of a time that is known.
func Exact(t time.Time) Date { return Date{t, t} }

// A Match is a date within a text.
type Match struct {
	Date
	// From and To are the offsets of its start and end.
	From, To int
	// HasYear and HasClock say what the text gives. A date with no year is put in a leap year.
	HasYear, HasClock bool
	// Fraction holds the digits after the seconds, which the Date leaves out.
	Fraction string
}

const (
	months   = "janfebmaraprmayjunjulaugsepoctnovdec"
	leapYear = 2000

	gap     = `[-_., ]{0,2}`
	weekday = `(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}` + gap + `)?`
	month   = `(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)`
	day     = `(?P<day>[0-3]?\d)(?:st|nd|rd|th)?`
	year    = `(?P<year>(?:19|20)\d\d)`
	half    = `(?:[_ ]?(?P<half>[ap])m)?`
	clock   = `(?:[-_.,t ]{0,3}(?:at )?(?:` +
		`(?P<hour>[0-2]?\d):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?` + half + `(?: ?(?P<zone>[+-][01]\d:?[0-4][05]))?|` +
		`(?P<hour>[0-2]\d)[-_.h]?(?P<minute>[0-5]\d)(?:[-_.m]?(?P<second>[0-5]\d))?` + half + `))`
	// lateYear follows the clock in the output of date, after the zone's name or hours.
	lateYear = `(?:` + clock + `[-_ ](?:(?:[a-z]{2,5}|[+-]\d\d)[-_ ])?` + year + `|(?:` + gap + year + `)?` + clock + `?)`
)

var forms = [...]*regexp.Regexp{
	form(`\D`, year+`[-_./]?(?P<month>[01]\d)[-_./]?(?P<day>[0-3]\d)`+clock+`?`),
	form(`\D`, year+`[-_./ ](?:(?P<month>[01]?\d)|`+month+`)[-_./ ]`+day+clock+`?`),
	form(`\D`, `(?P<day>[0-3]?\d)\.(?P<month>[01]?\d)\.`+year+clock+`?`),
	form(`\D`, `(?:(?P<first>[0-3]?\d)[-_/](?P<next>[0-3]?\d)[-_/]|(?P<first>[0-3]\d)(?P<next>[0-3]\d))`+year+clock+`?`),
	form(`[^a-z\d]`, weekday+day+gap+month+gap+year+clock+`?`),
	form(`[^a-z\d]`, weekday+month+gap+day+lateYear),
	form(`[^a-z\d]`, weekday+day+gap+month+lateYear+`\b`),
}

func form(before, date string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|` + before + `)(` + date + `)(?:\D|$)`)
}

// Find returns the longest date in a text.
func Find(text string) (longest Match, found bool) {
	if !strings.ContainsAny(text, "0123456789") {
		return Match{}, false
	}
	for _, form := range forms {
		if longest.To-longest.From == len(text) {
			break
		}
		at := form.FindStringSubmatchIndex(text)
		if at == nil {
			continue
		}
		parts := map[string]string{}
		for i, name := range form.SubexpNames() {
			if at[2*i] >= 0 {
				parts[name] = strings.ToLower(text[at[2*i]:at[2*i+1]])
			}
		}
		m := Match{From: at[2], To: at[3], HasYear: parts["year"] != "", HasClock: parts["hour"] != "", Fraction: parts["fraction"]}
		if name := parts["name"]; name != "" {
			parts["month"] = strconv.Itoa(strings.Index(months, name[:3])/3 + 1)
		}
		m.Date[DayFirst] = build(parts, cmp.Or(parts["day"], parts["first"]), cmp.Or(parts["month"], parts["next"]))
		m.Date[MonthFirst] = build(parts, cmp.Or(parts["day"], parts["next"]), cmp.Or(parts["month"], parts["first"]))
		if m.Date != (Date{}) && m.To-m.From > longest.To-longest.From {
			longest, found = m, true
		}
	}
	return longest, found
}

// build returns zero if there is no such day or hour.
func build(parts map[string]string, day, month string) time.Time {
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // 0 for a part that is left out
		return n
	}
	hour := number(parts["hour"])
	if half := parts["half"]; half != "" {
		hour = hour%12 + 12*strings.Index("ap", half)
	}
	t := time.Date(cmp.Or(number(parts["year"]), leapYear), time.Month(number(month)), number(day), hour, number(parts["minute"]), number(parts["second"]), 0, time.UTC)
	if t.Day() != number(day) || int(t.Month()) != number(month) {
		return time.Time{}
	}
	zone := number(strings.ReplaceAll(parts["zone"], ":", ""))
	return t.Add(-time.Duration(zone/100*60+zone%100) * time.Minute)
}

// Orders returns the orders in which all the dates exist. It gives only one if the times between
// the dates are the same in both.
func Orders(all []Date) []Order {
	orders := slices.DeleteFunc([]Order{DayFirst, MonthFirst}, func(o Order) bool {
		return slices.ContainsFunc(all, func(d Date) bool { return d[o].IsZero() })
	})
	differs := func(d Date) bool { return d[DayFirst].Sub(all[0][DayFirst]) != d[MonthFirst].Sub(all[0][MonthFirst]) }
	if len(orders) > 1 && !slices.ContainsFunc(all, differs) {
		return orders[:1]
	}
	return orders
}

// Sorted reports whether the dates never go back when read in an order.
func Sorted(all []Date, o Order) bool {
	return slices.IsSortedFunc(all, func(a, b Date) int { return a[o].Compare(b[o]) })
}

// Unix reads a number as seconds, milliseconds or nanoseconds since 1970, of this century.
func Unix(digits string) (time.Time, bool) {
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || digits[0] != '1' {
		return time.Time{}, false
	}
	switch len(digits) {
	case 10:
		return time.Unix(n, 0).UTC(), true
	case 13:
		return time.UnixMilli(n).UTC(), true
	case 19:
		return time.Unix(0, n).UTC(), true
	}
	return time.Time{}, false
}
