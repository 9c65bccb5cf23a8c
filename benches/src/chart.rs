//! Draws the ratios of a report as bars on a logarithmic scale.

use crate::report::Report;

const WIDTH: f64 = 760.0;
const TOP: f64 = 56.0;
const ROW_HEIGHT: f64 = 20.0;
/// Where a ratio of 1 stands, and how far away one of 2.
const PARITY: f64 = 470.0;
const OCTAVE: f64 = 110.0;

fn position(ratio: f64) -> f64 {
    PARITY + OCTAVE * ratio.log2().clamp(-2.0, 2.0)
}

fn text(x: f64, y: f64, anchor: &str, text: &str) -> String {
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    format!("<text x='{x:.0}' y='{y}' text-anchor='{anchor}'>{text}</text>\n")
}

/// There is no chart without two drivers.
pub fn svg(report: &Report) -> Option<String> {
    let [ours, theirs, ..] = &report.drivers[..] else { return None };
    let bars: Vec<_> = report.rows.iter().filter_map(|row| Some((row.name, row.ratio?))).collect();
    let bottom = TOP + ROW_HEIGHT * bars.len() as f64;
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n",
        bottom + 12.0
    );
    let title = format!("Speed of {} over {}, on {}", ours.platform, theirs.platform, ours.device);
    svg += &text(WIDTH / 2.0, 22.0, "middle", &title);
    for ratio in [0.25, 0.5, 1.0, 2.0, 4.0] {
        let (x, colour) = (position(ratio), if ratio == 1.0 { "#333" } else { "#ddd" });
        svg += &format!("<path d='M{x} {TOP}V{bottom}' stroke='{colour}'/>\n");
        svg += &text(x, TOP - 6.0, "middle", &format!("{ratio}×"));
    }
    for (index, (name, ratio)) in bars.into_iter().enumerate() {
        let (y, end) = (TOP + ROW_HEIGHT * (index as f64 + 0.5), position(ratio));
        let (colour, gap, anchor) = if ratio >= 1.0 { ("#2a7ab0", 5.0, "start") } else { ("#d9702a", -5.0, "end") };
        svg += &format!("<path d='M{PARITY} {y}H{end:.1}' stroke='{colour}' stroke-width='14'/>\n");
        svg += &text(12.0, y + 4.0, "start", name);
        svg += &text(end + gap, y + 4.0, anchor, &format!("{ratio:.2}"));
    }
    Some(svg + "</svg>\n")
}
