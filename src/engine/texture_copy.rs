//! Copies and fills of boxes of pixels. The caller has ordered the command, and keeps its memory alive.

use std::sync::Arc;

use super::layout::{Extent, Layout, Pieces};
use super::service::{self, Outline, Side};
use super::{Engine, Recorder, Storage};
use crate::Result;
use crate::hal::{Texture, TextureRegion, TextureSpec};

/// Bounds the memory that a copy or a fill passes through.
const MAX_PIECE_BYTES: u64 = 16 << 20;

/// Whether the encoder can copy between the two, of which at least one is a texture.
fn is_direct(from: Outline, to: Outline, [_, height, depth]: Extent) -> bool {
    let has_whole_pixels = |Layout { offset, row_pitch, slice_pitch }, texture: TextureSpec| {
        (offset | if height * depth > 1 { row_pitch } else { 0 }).is_multiple_of(texture.texel.bytes())
            && (depth == 1 || slice_pitch.is_multiple_of(row_pitch))
    };
    match (from.texture, to.texture) {
        (Some(source), Some(destination)) => source.shape == destination.shape,
        (Some(texture), None) => has_whole_pixels(to.layout, texture),
        (None, texture) => texture.is_some_and(|texture| has_whole_pixels(from.layout, texture)),
    }
}

pub(super) fn prepare_copy(engine: &'static Engine, from: Outline, to: Outline, extent: Extent) -> Result<()> {
    if !is_direct(from, to, extent) {
        for (origin, extent) in Pieces::new(extent, MAX_PIECE_BYTES).all() {
            let between = Outline::scratch(extent, false);
            service::prepare_copy(engine, from.at(origin), between, extent)?;
            service::prepare_copy(engine, between, to.at(origin), extent)?;
        }
    }
    Ok(())
}

/// At least one side is a texture.
pub(super) fn copy(recorder: &mut Recorder, from: Side, to: Side, extent: Extent) -> Result<()> {
    match (is_direct(Outline::of(from), Outline::of(to), extent), from.0.texture(), to.0.texture()) {
        (true, Some(source), Some(destination)) => {
            let size = [extent[0] / source.spec.texel.bytes(), extent[1], extent[2]];
            let ends =
                [(source, from.1), (destination, to.1)].map(|(texture, at)| (texture, pixel_at(texture, at.offset)));
            recorder.encoder().copy_textures(ends[0], ends[1], size);
        }
        (true, Some(texture), None) => {
            for region in regions(texture, from.1.offset, to.1, extent) {
                recorder.encoder().copy_from_texture(texture, to.0, region);
            }
        }
        (true, None, Some(texture)) => {
            for region in regions(texture, to.1.offset, from.1, extent) {
                recorder.encoder().copy_to_texture(from.0, texture, region);
            }
        }
        _ => {
            let (pieces, between) = in_pieces(recorder, extent)?;
            for (origin, extent) in pieces.all() {
                let between = (&between.allocation, Layout::packed(0, extent));
                service::copy(recorder, (from.0, from.1.at(origin)), between, extent)?;
                recorder.encoder().barrier(false);
                service::copy(recorder, between, (to.0, to.1.at(origin)), extent)?;
                recorder.encoder().barrier(false);
            }
        }
    }
    Ok(())
}

/// Compiles what [`fill`] will need.
pub fn prepare_fill(engine: &'static Engine, target: Side, extent: Extent, pixel: &[u8]) -> Result<()> {
    let pieces = Pieces::new(extent, MAX_PIECE_BYTES);
    service::prepare_fill(engine, &(0..pieces.max_bytes()), pixel)?;
    pieces.all().try_for_each(|(origin, extent)| {
        service::prepare_copy(engine, Outline::scratch(extent, false), Outline::of(target).at(origin), extent).map(drop)
    })
}

pub fn fill(recorder: &mut Recorder, target: Side, extent: Extent, pixel: &[u8]) -> Result<()> {
    let (pieces, filled) = in_pieces(recorder, extent)?;
    service::fill(recorder, &filled.allocation, &(0..pieces.max_bytes()), pixel)?;
    recorder.encoder().barrier(false);
    pieces.all().try_for_each(|(origin, extent)| {
        let source = (&filled.allocation, Layout::packed(0, extent));
        service::copy(recorder, source, (target.0, target.1.at(origin)), extent)
    })
}

/// The pieces of a box, and memory for one of them that lasts as long as the command.
fn in_pieces(recorder: &mut Recorder, extent: Extent) -> Result<(Pieces, Arc<Storage>)> {
    let pieces = Pieces::new(extent, MAX_PIECE_BYTES);
    let memory = recorder.temporary(pieces.max_bytes())?;
    recorder.add_weight(pieces.max_bytes() >> 20);
    Ok((pieces, memory))
}

/// The pixel at this offset of a texture's packed bytes.
fn pixel_at(texture: &Texture, offset: u64) -> [u64; 3] {
    let (index, [width, height, _]) = (offset / texture.spec.texel.bytes(), texture.spec.size);
    [index % width, index / width % height, index / (width * height)]
}

/// The regions that make up a box at `offset` of a texture. There is one, unless the box is a single run of bytes
/// that goes on from row to row, as it is when contents move between devices.
fn regions(texture: &Texture, offset: u64, buffer: Layout, extent: Extent) -> Vec<TextureRegion> {
    let (pixel, [width, height, _]) = (texture.spec.texel.bytes(), texture.spec.size);
    let (origin, run) = (pixel_at(texture, offset), extent[0] / pixel);
    if origin[0] + run <= width {
        let row_pixels = if extent[1] * extent[2] > 1 { buffer.row_pitch / pixel } else { run };
        let slice_rows = if extent[2] > 1 { buffer.slice_pitch / buffer.row_pitch } else { extent[1] };
        let size = [run, extent[1], extent[2]];
        return vec![TextureRegion { origin, size, buffer_offset: buffer.offset, row_pixels, slice_rows }];
    }
    let (mut regions, mut done) = (Vec::new(), 0);
    while done < run {
        let (origin, left) = (pixel_at(texture, offset + done * pixel), run - done);
        let size = match origin {
            [0, 0, _] if left >= width * height => [width, height, left / (width * height)],
            [0, y, _] if left >= width => [width, (left / width).min(height - y), 1],
            [x, ..] => [left.min(width - x), 1, 1],
        };
        let buffer_offset = buffer.offset + done * pixel;
        regions.push(TextureRegion { origin, size, buffer_offset, row_pixels: size[0], slice_rows: size[1] });
        done += size.iter().product::<u64>();
    }
    regions
}
