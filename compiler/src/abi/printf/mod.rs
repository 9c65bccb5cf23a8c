//! Turns the records that kernels leave in the printf buffer into text. See [`PrintfCall`] for their layout.

mod conversion;
mod number;

use conversion::Conversion;

use crate::abi::ProgramData;
use crate::abi::descriptor::{PrintfArgument, PrintfCall};

/// The two words before the records.
pub const HEADER_BYTES: usize = 8;

/// Decoding stops once the text of one buffer passes this length.
pub const MAX_OUTPUT_BYTES: usize = 64 << 20;

/// A record's first word has the index of its call, and above these bits the number of its words of copied text.
pub const INDEX_BITS: u32 = 32;

/// A copied string's lane has this, which no address has, added to its offset in the record's text.
pub const COPIED: u64 = 0x7fff << 48;

/// How much of a string a conversion prints at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Whole,
    Bytes(usize),
    /// The argument before the string says.
    Argument,
}

/// The arguments that a format prints as strings, by their index.
pub fn strings(mut format: &[u8]) -> Vec<(usize, Precision)> {
    let (mut strings, mut index) = (Vec::new(), 0);
    while let Some(percent) = format.iter().position(|&byte| byte == b'%') {
        format = &format[percent + 1..];
        let star = || {
            index += 1;
            Some(0)
        };
        if let Some(rest) = format.strip_prefix(b"%") {
            format = rest;
        } else if let Some((conversion, rest)) = Conversion::parse(format, star) {
            let precision = match format[..format.len() - rest.len()].windows(2).any(|pair| pair == b".*") {
                true => Precision::Argument,
                false => conversion.precision.map_or(Precision::Whole, Precision::Bytes),
            };
            strings.extend((conversion.letter == b's').then_some((index, precision)));
            (format, index) = (rest, index + 1);
        }
    }
    strings
}

/// The text that one launch printed. `buffer` starts with its header, and `data` stood at `data_address`.
///
/// A kernel can overwrite its buffer, so decoding stops at the first record that makes no sense. A conversion that is
/// malformed or has no argument is printed as it was written.
pub fn decode(buffer: &[u8], calls: &[PrintfCall], data: &ProgramData, data_address: u64) -> Vec<u8> {
    let Some((&[w0, w1, w2, w3, ..], records)) = buffer.split_first_chunk::<HEADER_BYTES>() else {
        return Vec::new();
    };
    let written = records.len().min(u32::from_le_bytes([w0, w1, w2, w3]) as usize);
    let words: Vec<u64> = records[..written].as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    let mut printer = Printer { data, data_address, copied: Vec::new(), text: Vec::new() };
    let mut rest = words.as_slice();
    while let [head, format, lanes @ ..] = rest
        && let Some(call) = calls.get(*head as u32 as usize)
        && let Some(format) = printer.string_at(*format, usize::MAX)
        && let Some((lanes, later)) = lanes.split_at_checked(call.arguments.iter().map(lane_count).sum())
        && let Some((copied, later)) = later.split_at_checked((head >> INDEX_BITS) as usize)
        && !printer.is_full()
    {
        printer.copied = copied.iter().flat_map(|word| word.to_le_bytes()).collect();
        printer.print(format, Arguments { types: &call.arguments, lanes });
        rest = later;
    }
    printer.text
}

fn lane_count(argument: &PrintfArgument) -> usize {
    argument.lanes.into()
}

/// The arguments of one record that have not been printed yet.
struct Arguments<'a> {
    types: &'a [PrintfArgument],
    lanes: &'a [u64],
}

impl<'a> Iterator for Arguments<'a> {
    type Item = (PrintfArgument, &'a [u64]);

    fn next(&mut self) -> Option<Self::Item> {
        let argument = self.types.split_off_first()?;
        Some((*argument, self.lanes.split_off(..lane_count(argument))?))
    }
}

struct Printer<'a> {
    data: &'a ProgramData,
    data_address: u64,
    /// The strings that the present record carries.
    copied: Vec<u8>,
    text: Vec<u8>,
}

impl<'a> Printer<'a> {
    fn is_full(&self) -> bool {
        self.text.len() > MAX_OUTPUT_BYTES
    }

    /// At most `limit` bytes of the string at a device address.
    fn string_at(&self, address: u64, limit: usize) -> Option<&'a [u8]> {
        self.data.string_at(address.checked_sub(self.data_address)?, limit)
    }

    fn print(&mut self, mut format: &[u8], mut arguments: Arguments) {
        while let Some(percent) = format.iter().position(|&byte| byte == b'%')
            && !self.is_full()
        {
            self.text.extend_from_slice(&format[..percent]);
            format = &format[percent + 1..];
            if let Some(rest) = format.strip_prefix(b"%") {
                self.text.push(b'%');
                format = rest;
            } else if let Some((conversion, rest)) =
                Conversion::parse(format, || Some(*arguments.next()?.1.first()? as i32))
                && let Some((argument, lanes)) = arguments.next()
            {
                self.print_argument(&conversion, argument, lanes);
                format = rest;
            } else {
                self.text.push(b'%');
            }
        }
        self.text.extend_from_slice(format);
    }

    fn print_argument(&mut self, conversion: &Conversion, argument: PrintfArgument, lanes: &[u64]) {
        for (index, &bits) in lanes.iter().take(conversion.lanes).enumerate() {
            if index > 0 {
                self.text.push(b',');
            }
            match conversion.letter {
                b'c' => conversion.pad(&mut self.text, "", &[bits as u8], false),
                b's' => {
                    let limit = conversion.precision.unwrap_or(usize::MAX);
                    let copied = bits.checked_sub(COPIED).and_then(|offset| self.copied.get(offset as usize..));
                    let copied = copied.and_then(|rest| rest[..limit.min(rest.len())].split(|&byte| byte == 0).next());
                    let string = copied.or_else(|| self.string_at(bits, limit));
                    let stand_in: &[u8] = if bits == 0 { b"(null)" } else { b"(not a literal)" };
                    conversion.pad(&mut self.text, "", string.unwrap_or(stand_in), false);
                }
                b'p' => conversion.pad(&mut self.text, "0x", format!("{bits:x}").as_bytes(), false),
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => number::integer(&mut self.text, conversion, argument, bits),
                _ => number::float(&mut self.text, conversion, argument, bits),
            }
        }
    }
}

#[cfg(test)]
mod tests;
