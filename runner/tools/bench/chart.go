package main

import (
	"bytes"
	"fmt"
)

// The chart's measures, in pixels.
const (
	chartWidth, chartMargin = 720, 16
	barLeft, barLongest     = 190, 450
	barPitch, groupGap      = 20, 14
)

// chart draws records per CPU-second as bars, in colours that suit a light and a dark page.
func (r *report) chart() []byte {
	most := 0.0
	for _, row := range *r {
		most = max(most, row.median(measurement.perCPUSecond))
	}
	var bars bytes.Buffer
	y, workload := chartMargin+barPitch, ""
	for _, row := range *r {
		if row.workload != workload {
			y, workload = y+groupGap, row.workload
			fmt.Fprintf(&bars, `<text x="%d" y="%d" font-weight="bold">%s</text>`+"\n", chartMargin, y, workload)
		}
		rate, colour := row.median(measurement.perCPUSecond), "#9aa4af"
		if row.subject == pipectl.name {
			colour = "#2f81f7"
		}
		width := barLongest * rate / most
		fmt.Fprintf(&bars, `<text x="%d" y="%d" text-anchor="end">%s</text><rect x="%d" y="%d" width="%.1f" height="15" fill="%s"/><text x="%.1f" y="%d">%sk</text>`+"\n",
			barLeft-8, y, row.subject, barLeft, y-12, width, colour, barLeft+width+6, y, grouped(rate/1000))
		y += barPitch
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13" fill="#768390">
<text x="%d" y="%d" font-size="15" font-weight="bold">Records for each CPU-second</text>
%s</svg>
`, chartWidth, y, chartMargin, chartMargin+6, &bars)
}
