//! One conversion specification: `%[flags][width][.precision][vector][length]letter`.

/// Larger widths and precisions count as this.
const MAX_FIELD: usize = 32_768;

#[derive(Debug, Default)]
pub struct Conversion {
    pub left_justify: bool,
    pub plus: bool,
    pub space: bool,
    pub alternate: bool,
    pub zero_pad: bool,
    pub width: usize,
    pub precision: Option<usize>,
    pub lanes: usize,
    /// The width that the length modifier names.
    pub bits: Option<u32>,
    pub letter: u8,
}

impl Conversion {
    /// Parses what follows a `%`, and returns the rest of the format. `star` gives the argument that a `*` stands for.
    pub fn parse(mut text: &[u8], mut star: impl FnMut() -> Option<i32>) -> Option<(Self, &[u8])> {
        let mut conversion = Self { lanes: 1, ..Self::default() };
        loop {
            match text.first()? {
                b'-' => conversion.left_justify = true,
                b'+' => conversion.plus = true,
                b' ' => conversion.space = true,
                b'#' => conversion.alternate = true,
                b'0' => conversion.zero_pad = true,
                _ => break,
            }
            text = &text[1..];
        }
        let mut field = |text: &mut &[u8]| if eat(text, "*") { star() } else { Some(number(text)) };
        let width = field(&mut text)?;
        conversion.left_justify |= width < 0;
        conversion.width = MAX_FIELD.min(width.unsigned_abs() as usize);
        if eat(&mut text, ".") {
            conversion.precision = usize::try_from(field(&mut text)?).ok().map(|precision| precision.min(MAX_FIELD));
        }
        if eat(&mut text, "v") {
            conversion.lanes = Some(number(&mut text) as usize).filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))?;
        }
        // C's `ll` and `j` are not OpenCL's, but people write them and their meaning is plain.
        let lengths = [("hh", 8), ("hl", 32), ("h", 16), ("ll", 64), ("l", 64), ("z", 64), ("t", 64), ("j", 64)];
        conversion.bits = lengths.into_iter().find(|(length, _)| eat(&mut text, length)).map(|(_, bits)| bits);
        conversion.letter = *text.split_off_first().filter(|letter| b"diouxXfFeEgGaAcsp".contains(letter))?;
        Some((conversion, text))
    }

    pub fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, _, _) => "-",
            (false, true, _) => "+",
            (false, false, true) => " ",
            (false, false, false) => "",
        }
    }

    /// Appends a field, filled to the width. Zeros, where they are allowed, go between the prefix and the body.
    pub fn pad(&self, text: &mut Vec<u8>, prefix: &str, body: &[u8], zeros_allowed: bool) {
        let fill = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match (self.left_justify, self.zero_pad && zeros_allowed) {
            (true, _) => (0, 0, fill),
            (false, true) => (0, fill, 0),
            (false, false) => (fill, 0, 0),
        };
        text.resize(text.len() + before, b' ');
        text.extend_from_slice(prefix.as_bytes());
        text.resize(text.len() + zeros, b'0');
        text.extend_from_slice(body);
        text.resize(text.len() + after, b' ');
    }
}

fn eat(text: &mut &[u8], prefix: &str) -> bool {
    text.strip_prefix(prefix.as_bytes()).map(|rest| *text = rest).is_some()
}

fn number(text: &mut &[u8]) -> i32 {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = rest;
    digits.iter().fold(0, |value: i32, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()))
}
