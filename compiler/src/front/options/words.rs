//! Splits options into words as a POSIX shell would, but spares what applications never mean as quoting: the
//! backslashes of a Windows path, and the quotes of a character literal.

/// `None` if a quotation is not closed.
pub fn split(text: &[u8]) -> Option<Vec<Vec<u8>>> {
    // In `"C:\kernels\"` the last quote only looks escaped.
    split_with(text, true).or_else(|| split_with(text, false))
}

fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0
}

fn split_with(mut text: &[u8], has_escapes: bool) -> Option<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    // Whether the word has come to the definition of a macro.
    let mut is_definition = false;
    while let [byte, ref rest @ ..] = *text {
        let literal = character_literal(text).filter(|_| is_definition);
        let (kept, length): (&[u8], _) = match (byte, quote, rest) {
            (_, Some(open), _) if byte == open => {
                quote = None;
                (&[], 1)
            }
            (b'\\', None | Some(b'"'), [b'\n', ..]) if has_escapes => {
                text = &text[2..];
                continue;
            }
            (b'\\', Some(b'"'), [b'"' | b'\\' | b'$' | b'`', ..]) if has_escapes => (&rest[..1], 2),
            (_, Some(_), _) => (&text[..1], 1),
            (b'\\', _, _) if has_escapes && is_escaped(rest) => (&rest[..1], 2),
            (b'\'', ..) if literal.is_some() => (literal?, literal?.len()),
            (b'\'' | b'"', ..) => {
                quote = Some(byte);
                (&[], 1)
            }
            _ if is_space(byte) => {
                words.extend(word.take());
                (text, is_definition) = (rest, false);
                continue;
            }
            _ => (&text[..1], 1),
        };
        is_definition |= byte == b'=';
        word.get_or_insert_default().extend(kept);
        text = &text[length..];
    }
    quote.is_none().then(|| words.into_iter().chain(word).collect())
}

/// Whether a backslash before this text is an escape. One before a letter or the next option belongs to a path.
fn is_escaped(text: &[u8]) -> bool {
    match *text {
        [first, ..] if is_space(first) => !matches!(text.iter().find(|&&byte| !is_space(byte)), None | Some(b'-')),
        [first, ..] => first.is_ascii_punctuation(),
        [] => false,
    }
}

/// The literal of one character, such as `'n'` or `'\x7f'`, that starts the text.
fn character_literal(text: &[u8]) -> Option<&[u8]> {
    let length = match text {
        [b'\'', b'\\', _, digits @ ..] => 3 + digits.iter().take(2).take_while(|byte| byte.is_ascii_hexdigit()).count(),
        [b'\'', letter, ..] if *letter != b'\'' => 2,
        _ => return None,
    };
    text.get(..=length).filter(|literal| literal.ends_with(b"'"))
}

#[cfg(test)]
mod tests {
    fn split(text: &str) -> Vec<String> {
        super::split(text.as_bytes()).unwrap().into_iter().map(|word| String::from_utf8(word).unwrap()).collect()
    }

    #[test]
    fn a_character_literal_keeps_its_quotes() {
        let kept = [r"-DA='n'", r"-DB=' '", r"-DC='\n'", r"-DD='\''", r"-DE='\x7f'", r#"-DF={'"','b'}"#];
        assert_eq!(split(&kept.join(" ")), kept);
        assert_eq!(
            split(r#"-DA='1 + 2' -D 'B=1' -I'x' -DC="'a'" -DD=''"#),
            ["-DA=1 + 2", "-D", "B=1", "-Ix", "-DC='a'", "-DD="]
        );
    }

    #[test]
    fn a_windows_path_keeps_its_backslashes() {
        assert_eq!(split(r"-I C:\a\ -DN -I b\ c -I C:\d\"), ["-I", r"C:\a\", "-DN", "-I", "b c", "-I", r"C:\d\"]);
        assert_eq!(split(r#"-I "C:\my kernels\" -DN"#), ["-I", r"C:\my kernels\", "-DN"]);
        assert_eq!(split(r#"-DS=\"a\n\" -DF\(x\)=x"#), [r#"-DS="a\n""#, "-DF(x)=x"]);
    }
}
