//! The free memory that one stream may reuse without waiting.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// How many freed pieces are kept whole, in case the same sizes are asked for again.
const RECENT: usize = 32;

/// The size of each upstream allocation, by address.
pub(super) type Slabs = BTreeMap<usize, usize>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Piece {
    pub(super) address: usize,
    pub(super) bytes: usize,
}

/// A repeat request is served from the recent pieces. Any other takes the best fit among the rest,
/// where neighbours in one slab are merged.
#[derive(Debug, Default)]
pub(super) struct FreeList {
    recent: VecDeque<Piece>,
    by_address: BTreeMap<usize, usize>,
    /// Sizes and addresses.
    by_size: BTreeSet<(usize, usize)>,
}

impl FreeList {
    pub(super) fn is_empty(&self) -> bool {
        self.recent.is_empty() && self.by_address.is_empty()
    }

    #[inline]
    pub(super) fn put(&mut self, piece: Piece, slabs: &Slabs) {
        if self.recent.len() == RECENT
            && let Some(oldest) = self.recent.pop_front()
        {
            self.merge(oldest, slabs);
        }
        self.recent.push_back(piece);
    }

    #[inline]
    pub(super) fn take(&mut self, bytes: usize, slabs: &Slabs) -> Option<usize> {
        if let Some(index) = self.recent.iter().rposition(|piece| piece.bytes == bytes) {
            return self.recent.remove(index).map(|piece| piece.address);
        }
        self.take_best_fit(bytes).or_else(|| {
            self.merge_recent(slabs);
            self.take_best_fit(bytes)
        })
    }

    /// Takes the slab if all of it is here.
    pub(super) fn take_whole(&mut self, slab: Piece, slabs: &Slabs) -> bool {
        self.merge_recent(slabs);
        let is_free = self.by_address.get(&slab.address) == Some(&slab.bytes);
        if is_free {
            self.remove(slab);
        }
        is_free
    }

    pub(super) fn absorb(&mut self, other: Self, slabs: &Slabs) {
        let merged = other.by_address.into_iter().map(|(address, bytes)| Piece { address, bytes });
        merged.chain(other.recent).for_each(|piece| self.merge(piece, slabs));
    }

    pub(super) fn merge(&mut self, mut piece: Piece, slabs: &Slabs) {
        let end = piece.address + piece.bytes;
        if let Some(&bytes) = self.by_address.get(&end)
            && !slabs.contains_key(&end)
        {
            self.remove(Piece { address: end, bytes });
            piece.bytes += bytes;
        }
        if let Some((&address, &bytes)) = self.by_address.range(..piece.address).next_back()
            && address + bytes == piece.address
            && !slabs.contains_key(&piece.address)
        {
            self.remove(Piece { address, bytes });
            piece = Piece { address, bytes: bytes + piece.bytes };
        }
        self.insert(piece);
    }

    fn merge_recent(&mut self, slabs: &Slabs) {
        while let Some(piece) = self.recent.pop_back() {
            self.merge(piece, slabs);
        }
    }

    fn take_best_fit(&mut self, wanted: usize) -> Option<usize> {
        let &(bytes, address) = self.by_size.range((wanted, 0)..).next()?;
        self.remove(Piece { address, bytes });
        if bytes > wanted {
            self.insert(Piece { address: address + wanted, bytes: bytes - wanted });
        }
        Some(address)
    }

    fn insert(&mut self, Piece { address, bytes }: Piece) {
        self.by_address.insert(address, bytes);
        self.by_size.insert((bytes, address));
    }

    fn remove(&mut self, Piece { address, bytes }: Piece) {
        self.by_address.remove(&address);
        self.by_size.remove(&(bytes, address));
    }
}
