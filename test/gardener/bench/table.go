package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// row is one figure: each contestant's median, and how Trellis stands to its target.
type row struct {
	figure, format string
	medians        map[contestant]float64
	ratio, target  string
	met            bool
}

func (s samples) row(figure, format string, value func(sample) float64) row {
	r := row{figure: figure, format: format, medians: map[contestant]float64{}}
	for who, runs := range s {
		r.medians[who] = median(runs, value)
	}
	return r
}

func median(runs []sample, value func(sample) float64) float64 {
	var values []float64
	for _, run := range runs {
		values = append(values, value(run))
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func (r row) timesLess(target float64) row {
	if _, raced := r.medians[gardener]; !raced {
		return r
	}
	ratio := r.medians[gardener] / r.medians[trellis]
	r.ratio, r.target, r.met = fmt.Sprintf("%.2f× less", ratio), fmt.Sprintf("%g× less", target), ratio >= target
	return r
}

func (r row) shareAtMost(target float64) row { return r.atMostTimes(target, gardener) }

func (r row) overFloor(target float64) row { return r.atMostTimes(target, floor) }

func (r row) atMostTimes(target float64, other contestant) row {
	if _, raced := r.medians[other]; !raced {
		return r
	}
	ratio := r.medians[trellis] / r.medians[other]
	r.ratio, r.target, r.met = fmt.Sprintf("%.2f×", ratio), fmt.Sprintf("at most %g×", target), ratio <= target
	return r
}

func (r row) grewAtMost(target, from float64) row {
	ratio := r.medians[trellis] / from
	r.ratio, r.target, r.met = fmt.Sprintf("%.2f× its "+r.format, ratio, from), fmt.Sprintf("at most %g×", target), ratio <= target
	return r
}

func (r row) atMost(target float64) row {
	r.target, r.met = fmt.Sprintf("at most %g", target), r.medians[trellis] <= target
	return r
}

func (r row) cell(who contestant) string {
	if value, measured := r.medians[who]; measured {
		return fmt.Sprintf(r.format, value)
	}
	return ""
}

func (r row) verdict() string {
	switch {
	case r.target == "":
		return ""
	case r.met:
		return r.target + ": met"
	}
	return r.target + ": MISSED"
}

// printTable writes Markdown.
func printTable(out io.Writer, rows []row) error {
	table := tabwriter.NewWriter(out, 0, 0, 1, ' ', 0)
	const line = "| %s\t| %s\t| %s\t| %s\t| %s\t| %s\t|\n"
	fmt.Fprintf(table, line, "Figure", "Gardener", "Trellis", "Floor", "Ratio", "Target")
	fmt.Fprintf(table, line, "---", "---", "---", "---", "---", "---")
	for _, r := range rows {
		fmt.Fprintf(table, line, r.figure, r.cell(gardener), r.cell(trellis), r.cell(floor), r.ratio, r.verdict())
	}
	return table.Flush()
}
