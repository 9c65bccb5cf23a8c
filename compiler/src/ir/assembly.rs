//! Statements of a device's own assembly language.

/// What may be done with a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Purity {
    /// Its one result depends on its operands alone.
    Pure,
    /// It stays where it is, and goes if its results are unused.
    Fixed,
    Effect,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Piece {
    Text(String),
    /// The results are numbered first, and then the operands.
    Operand(u32),
    /// A number that no other copy of the statement has.
    Unique,
}

/// How a statement takes an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use {
    Register,
    Constant,
    /// As the device's own kind of generic address.
    Generic,
    /// In the register of this result.
    StartOf(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Assembly {
    pub pieces: Vec<Piece>,
    pub uses: Vec<Use>,
}

impl Assembly {
    /// `text` is as LLVM spells it, with `$0` or `${0:modifier}` for an operand. `None` if it names one that the
    /// statement lacks.
    pub fn parse(mut text: &str, results: usize, uses: Vec<Use>) -> Option<Self> {
        let mut pieces = Vec::new();
        let operand =
            |digits: &str| digits.parse().ok().filter(|&n| (n as usize) < results + uses.len()).map(Piece::Operand);
        while let Some((before, rest)) = text.split_once('$') {
            let digits = rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len());
            let (piece, length) = match rest.chars().next()? {
                '$' => (Piece::Text("$".into()), 1),
                '(' => (Piece::Text("{".into()), 1),
                ')' => (Piece::Text("}".into()), 1),
                '|' => (Piece::Text("|".into()), 1),
                '{' => match rest[1..].split_once('}')?.0 {
                    ":uid" => (Piece::Unique, "{:uid}".len()),
                    inside => (operand(inside.split(':').next()?)?, inside.len() + 2),
                },
                _ => (operand(&rest[..digits])?, digits),
            };
            pieces.extend([Piece::Text(before.into()), piece]);
            text = &rest[length..];
        }
        pieces.push(Piece::Text(text.into()));
        Some(Self { pieces, uses })
    }
}
