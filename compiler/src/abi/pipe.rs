//! A pipe's memory: a header, then a ring of packets. `library/builtins/pipe.cl` works on it.

/// The packets after it are aligned for every type.
pub const HEADER_BYTES: u64 = 128;
/// Kernels count packets in signed words.
pub const MAX_PACKETS: u32 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PipeShape {
    pub packet_bytes: u32,
    /// At most [`MAX_PACKETS`].
    pub capacity: u32,
}

impl PipeShape {
    /// A power of two, so that positions can wrap with their words.
    fn ring_length(self) -> u32 {
        self.capacity.next_power_of_two()
    }

    pub fn bytes(self) -> u64 {
        HEADER_BYTES + u64::from(self.ring_length()) * u64::from(self.packet_bytes)
    }

    /// The start of an empty pipe.
    pub fn header(self) -> [u32; 7] {
        [0, self.capacity, 0, 0, self.capacity, self.packet_bytes, self.ring_length() - 1]
    }
}
