//! Asynchronous copies of rectangles and boxes, for which SPIR-V has no instruction.
//!
//! As with the other copies, the work-items share the work and do it at once, so waiting for it is just a barrier.

use spirv::{BuiltIn, Op};

use super::{Call, Value, Writer};
use crate::Result;

/// The source or the destination.
#[derive(Clone, Copy)]
struct Side {
    start: Value,
    /// The bytes from one line to the next, and from one plane to the next.
    pitches: [Value; 2],
}

pub fn copy(out: &mut Writer, call: &Call) -> Result<Value> {
    let (zero, one) = (out.size(0), out.size(1));
    let (&[to, to_offset, from, from_offset, element, width, lines, ..], Some(&event)) = (call.args, call.args.last())
    else {
        return Err(call.unknown());
    };
    let (planes, from_pitches, to_pitches) = match call.args[7..] {
        [from_line, to_line, _] => (one, [from_line, zero], [to_line, zero]),
        [planes, from_line, from_plane, to_line, to_plane, _] => (planes, [from_line, from_plane], [to_line, to_plane]),
        _ => return Err(call.unknown()),
    };
    let (byte, word) = (out.int(8), out.int(32));
    let sides = [(to, to_offset, to_pitches), (from, from_offset, from_pitches)].map(|(base, offset, pitches)| {
        let [offset, line, plane] = [offset, pitches[0], pitches[1]].map(|count| out.binary(Op::IMul, count, element));
        Side { start: out.element(base, byte, offset), pitches: [line, plane] }
    });
    let line_bytes = out.binary(Op::IMul, width, element);
    let all_bits = sides.iter().fold(line_bytes, |bits, side| {
        let parts = [out.address(side.start), side.pitches[0], side.pitches[1]];
        parts.into_iter().fold(bits, |bits, part| out.binary(Op::BitwiseOr, bits, part))
    });
    let odd_bits = out.binary_with(Op::BitwiseAnd, all_bits, 3);
    // One side is local memory, so 32 bits count all of it.
    let extent = [line_bytes, lines, planes].map(|length| out.resize(length, word, false));
    for (unit, is_other_unit) in [(4, Op::INotEqual), (1, Op::IEqual)] {
        let is_other_unit = out.test_with(is_other_unit, odd_bits, 0);
        out.unless(is_other_unit, |out| copy_units(out, sides, extent, unit));
    }
    Ok(event)
}

/// Neighbouring work-items copy neighbouring runs of `unit` bytes.
fn copy_units(out: &mut Writer, sides: [Side; 2], [line_bytes, lines, planes]: [Value; 3], unit: u32) {
    let (byte, word, size, ty) = (out.int(8), out.int(32), out.int(64), out.int(8 * unit));
    let sizes = out.vector(size, 3);
    let (first, sizes) = (out.input(BuiltIn::LocalInvocationIndex, size), out.input(BuiltIn::WorkgroupSize, sizes));
    let [x, y, z] = [0, 1, 2].map(|axis| out.extract(sizes, axis));
    let items = [y, z].into_iter().fold(x, |product, length| out.binary(Op::IMul, product, length));
    let [first, items] = [first, items].map(|value| out.resize(value, word, false));

    let width = out.binary_with(Op::UDiv, line_bytes, unit.into());
    let total = [lines, planes].into_iter().fold(width, |product, length| out.binary(Op::IMul, product, length));
    let (padded, taken) = (out.binary(Op::IAdd, total, items), out.binary_with(Op::IAdd, first, 1));
    let left = out.binary(Op::ISub, padded, taken);
    let rounds = out.binary(Op::UDiv, left, items);
    out.count_up(rounds, |out, round| {
        let done = out.binary(Op::IMul, round, items);
        let index = out.binary(Op::IAdd, done, first);
        let (column, row) = (out.binary(Op::UMod, index, width), out.binary(Op::UDiv, index, width));
        let place = [
            out.binary_with(Op::IMul, column, unit.into()),
            out.binary(Op::UMod, row, lines),
            out.binary(Op::UDiv, row, lines),
        ];
        let [along, line, plane] = place.map(|coordinate| out.resize(coordinate, size, false));
        let [to, from] = sides.map(|Side { start, pitches }| {
            let offset = [line, plane].into_iter().zip(pitches).fold(along, |offset, (count, pitch)| {
                let bytes = out.binary(Op::IMul, count, pitch);
                out.binary(Op::IAdd, offset, bytes)
            });
            out.element(start, byte, offset)
        });
        let value = out.load(from, ty, Writer::access(unit, false));
        out.store(to, value, Writer::access(unit, false));
    });
}
