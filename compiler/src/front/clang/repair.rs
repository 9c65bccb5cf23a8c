//! Respells the two things that other drivers take and that no option makes clang take. Only a source that clang has
//! refused for one of them gets here, as one text with its headers in it.

use std::collections::BTreeSet;

pub const EMPTY_ARRAY: &str = "error: zero-length arrays are not permitted";

/// clang shows the line of each error, so a log has this word whether the keyword or a constraint is at fault.
pub fn is_about_assembly(log: &str) -> bool {
    log.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|word| word == "asm")
}

/// For `spir64`, clang knows no register but `r` as an output of inline assembly, so `"=l"(x)` becomes `"=lr"(x)`.
/// Nowhere else in C can a parenthesis follow a string.
pub fn allow_any_output(text: &[u8]) -> Vec<u8> {
    let (mut repaired, mut copied) = (Vec::new(), 0);
    for quote in memchr::memchr_iter(b'"', text) {
        let is_unknown = matches!(
            text[..quote],
            [.., b'"', b'=' | b'+', letter] | [.., b'"', b'=' | b'+', b'&', letter]
                if letter.is_ascii_alphabetic() && !b"rmg".contains(&letter)
        );
        if is_unknown
            && text[quote + 1..].iter().find(|&&byte| !byte.is_ascii_whitespace() && byte != b'\\') == Some(&b'(')
        {
            repaired.extend([&text[copied..quote], b"r"].concat());
            copied = quote;
        }
    }
    [&repaired, &text[copied..]].concat()
}

/// From version 23 on, clang refuses `uint words[0]`. At the end of a struct or in a union, `uint words[]` means the
/// same. `log` has the places as lines and columns of the text itself.
pub fn open_empty_arrays(text: &mut [u8], log: &str) {
    let place = |message: &str| {
        let mut numbers = message.split_once(EMPTY_ARRAY)?.0.trim_end_matches([':', ' ']).rsplit(':');
        let mut index = || numbers.next()?.parse::<usize>().ok()?.checked_sub(1);
        index().zip(index())
    };
    let places: BTreeSet<_> = log.lines().filter_map(place).collect();
    let mut lines: Vec<_> = text.split_mut(|&byte| byte == b'\n').collect();
    for (column, line) in places {
        if let Some((before, size)) = lines.get_mut(line).and_then(|line| line.split_at_mut_checked(column))
            && before.trim_ascii_end().ends_with(b"[")
            && let Some(end) = memchr::memchr(b']', size)
        {
            size[..end].fill(b' ');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_outputs_of_assembly_change() {
        let text = br#"f("=l", "+f"); asm("\"=l\"(" : "=l"(a), "+&f" (b), "=r"(c), "=m"(d) : "l"(e));"#;
        let expected = br#"f("=l", "+f"); asm("\"=l\"(" : "=lr"(a), "+&fr" (b), "=r"(c), "=m"(d) : "l"(e));"#;
        assert_eq!(allow_any_output(text), expected);
    }

    #[test]
    fn only_the_named_sizes_go() {
        let mut text = *b"x[0];\nint a[ N ]; MEMBER(0) x[0];";
        open_empty_arrays(&mut text, &format!("<stdin>:2:8: {EMPTY_ARRAY}\n<stdin>:2:13: {EMPTY_ARRAY}\n"));
        assert_eq!(&text, b"x[0];\nint a[   ]; MEMBER(0) x[0];");
    }
}
