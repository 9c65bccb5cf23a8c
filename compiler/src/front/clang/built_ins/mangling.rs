//! Decodes mangled names, as far as the built-ins' need.

use super::super::bitcode::Handle;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub class: Class,
    pub bits: u32,
    pub lanes: u32,
}

/// The type of a parameter, without qualifiers. An atomic type counts as the plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Void,
    Number(Number),
    Pointer(Option<Number>),
    Handle(Handle),
    /// A memory order or a memory scope.
    Enumeration,
}

/// The plain name of a function outside namespaces, and the rest.
pub fn split(mangled: &str) -> Option<(&str, &str)> {
    let mut rest = mangled.strip_prefix("_Z")?;
    rest = rest.strip_prefix('L').unwrap_or(rest);
    Some((identifier(&mut rest)?, rest))
}

pub fn parameters(text: &str) -> Option<Vec<Parameter>> {
    let (mut decoder, mut parameters) = (Decoder { rest: text, seen: Vec::new() }, Vec::new());
    while !decoder.rest.is_empty() {
        parameters.extend(Some(decoder.ty(0)?).filter(|&parameter| parameter != Parameter::Void));
    }
    Some(parameters)
}

fn number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
    *rest = after;
    digits.parse().ok()
}

fn identifier<'a>(rest: &mut &'a str) -> Option<&'a str> {
    let length = number(rest)?;
    let (name, after) = rest.split_at_checked(length)?;
    *rest = after;
    Some(name)
}

struct Decoder<'a> {
    rest: &'a str,
    /// The types that later ones can name by their position.
    seen: Vec<Parameter>,
}

impl Decoder<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn ty(&mut self, depth: u32) -> Option<Parameter> {
        const DEEPEST: u32 = 8;
        let depth = Some(depth + 1).filter(|&depth| depth < DEEPEST)?;
        let ty = if self.eat("P") {
            Parameter::Pointer(if let Parameter::Number(pointee) = self.ty(depth)? { Some(pointee) } else { None })
        } else if self.eat("U7_Atomic") || self.qualifiers()? {
            self.ty(depth)?
        } else if self.eat("Dv") {
            let lanes = number(&mut self.rest).filter(|lanes| [2, 3, 4, 8, 16].contains(lanes) && self.eat("_"))?;
            Parameter::Number(Number { lanes: lanes as u32, ..self.scalar()? })
        } else if self.rest.starts_with(|letter: char| letter.is_ascii_digit()) {
            match identifier(&mut self.rest)? {
                "memory_order" | "memory_scope" => Parameter::Enumeration,
                name => Parameter::Handle(Handle::named(name.strip_prefix("ocl_")?)?),
            }
        } else if self.eat("S") {
            return self.substitution();
        } else if self.eat("v") {
            return Some(Parameter::Void);
        } else {
            return self.scalar().map(Parameter::Number);
        };
        self.seen.push(ty);
        Some(ty)
    }

    /// Skips an address space, `restrict`, `volatile` and `const`, and says whether there was any.
    fn qualifiers(&mut self) -> Option<bool> {
        let before = self.rest.len();
        if self.eat("U") {
            identifier(&mut self.rest)?;
        }
        self.rest = self.rest.trim_start_matches(['r', 'V', 'K']);
        Some(self.rest.len() < before)
    }

    fn substitution(&mut self) -> Option<Parameter> {
        let (digits, rest) = self.rest.split_once('_')?;
        self.rest = rest;
        let index = if digits.is_empty() { 0 } else { usize::from(u16::from_str_radix(digits, 36).ok()?) + 1 };
        // clang counts the private address space, which has no spelling, as a qualifier, and other tools do not. In a
        // built-in's name, what is repeated after such a pointer is always the latest type.
        self.seen.get(index).or(self.seen.last()).copied()
    }

    fn scalar(&mut self) -> Option<Number> {
        use Class::*;
        let codes = [
            ("c", Signed, 8),
            ("a", Signed, 8),
            ("h", Unsigned, 8),
            ("s", Signed, 16),
            ("t", Unsigned, 16),
            ("i", Signed, 32),
            ("j", Unsigned, 32),
            ("l", Signed, 64),
            ("m", Unsigned, 64),
            ("Dh", Float, 16),
            ("DF16_", Float, 16),
            ("f", Float, 32),
            ("d", Float, 64),
        ];
        codes.into_iter().find(|(code, ..)| self.eat(code)).map(|(_, class, bits)| Number { class, bits, lanes: 1 })
    }
}
