//! What the runtime sees at a launch, and a tailored kernel may rely on.

use smallvec::SmallVec;

/// A pointer that is `aligned` is a multiple of this, the widest access.
pub const ALIGNMENT: u64 = 16;

/// Each is a promise, so the default promises nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    /// Of every work-group.
    pub local_size: Option<[u32; 3]>,
    /// The size of the local block, which only a device's driver may care for.
    pub local_bytes: Option<u32>,
    pub global_size: Option<[u64; 3]>,
    /// Of the number of work-items. Launches of another may be fastest in another form.
    pub magnitude: Option<u32>,
    /// There is no global offset, and every id is below 2^31.
    pub has_small_ids: bool,
    /// Words of the arguments that are passed by value, each with its offset in the payload, in order.
    pub words: SmallVec<[(u32, u32); 32]>,
    /// A bit for each of the first 64 arguments: where its buffer overlaps that of another, neither is written.
    pub apart: u64,
    pub aligned: u64,
}

impl Facts {
    pub fn word(&self, offset: u32) -> Option<u32> {
        self.words.binary_search_by_key(&offset, |word| word.0).ok().map(|index| self.words[index].1)
    }

    /// Whether `launch` promises all that these do.
    pub fn hold_in(&self, launch: &Facts) -> bool {
        self.local_size.is_none_or(|size| launch.local_size == Some(size))
            && self.local_bytes.is_none_or(|bytes| launch.local_bytes == Some(bytes))
            && self.global_size.is_none_or(|size| launch.global_size == Some(size))
            && self.magnitude.is_none_or(|magnitude| launch.magnitude == Some(magnitude))
            && (launch.has_small_ids || !self.has_small_ids)
            && self.apart & !launch.apart == 0
            && self.aligned & !launch.aligned == 0
            && self.words.iter().all(|&(offset, word)| launch.word(offset) == Some(word))
    }

    /// Drops what `other` does not promise.
    pub fn meet(&mut self, other: &Facts) {
        self.local_size.take_if(|size| other.local_size != Some(*size));
        self.local_bytes.take_if(|bytes| other.local_bytes != Some(*bytes));
        self.global_size.take_if(|size| other.global_size != Some(*size));
        self.magnitude.take_if(|magnitude| other.magnitude != Some(*magnitude));
        self.has_small_ids &= other.has_small_ids;
        self.words.retain(|&mut (offset, word)| other.word(offset) == Some(word));
        self.apart &= other.apart;
        self.aligned &= other.aligned;
    }
}
