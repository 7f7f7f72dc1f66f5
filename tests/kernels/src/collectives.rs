use bytemuck::{Pod, Zeroable};
use cuprim_device::prelude::*;

#[kernel]
pub fn guarded_copy(block: &mut Block, input: &[u32], tile: Shared<u32>, output: Global<u32>) {
    let i = block.grid_rank();
    if i < input.len() {
        tile.set(block.rank(), input[i]);
    }
    block.sync();
    if i < input.len() {
        output.set(i, tile.get(block.rank()));
    }
}

#[inline(never)]
fn meet(block: &mut Block) {
    block.sync();
}

#[kernel]
pub fn guarded_call(block: &mut Block, out: GlobalSlot<u32>) {
    let early = block.rank() < 7;
    if early {
        out.atomic().fetch_add(1);
    }
    meet(block);
    if early {
        out.atomic().fetch_add(2);
    }
}

#[kernel(block = 64)]
pub fn guarded_warp(block: &mut Block, out: GlobalSlot<u32>) {
    let rank = block.rank() as u32;
    if rank < 7 {
        out.atomic().fetch_add(1);
    }
    let warp = block.warp();
    let value = warp.shuffle_xor(rank, 8) + warp.ballot(rank > 3) + warp.match_any(rank.into());
    if rank < 7 {
        out.atomic().fetch_add(value);
    }
}

/// A run of ranks, with padding to make it take several trips through the scratch. Joining runs
/// that are not neighbours in order spoils it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    pub start: u16,
    pub ballast: [u16; 19],
    pub end: u16,
}

fn join(left: Run, right: Run) -> Run {
    Run { end: if left.end == right.start { right.end } else { u16::MAX }, ..left }
}

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct BlockResults {
    pub sum: usize,
    pub least: [usize; 2],
    pub greatest: [usize; 2],
    pub tied: usize,
    pub last: usize,
    pub votes: [usize; 3],
    pub run: [usize; 2],
}

#[kernel]
pub fn block_collectives(block: &mut Block, mut out: Out<BlockResults>) {
    let (rank, size) = (block.rank(), block.size());
    let value = size - rank;
    let run =
        block.reduce(Run { start: rank as u16, ballast: [9; 19], end: rank as u16 + 1 }, join);
    let results = BlockResults {
        sum: block.reduce(value, Sum),
        least: block.argmin(rank, value).into(),
        greatest: block.argmax(rank, value).into(),
        tied: block.argmin(value, 7u8).0,
        last: block.broadcast(3 * rank, size - 1),
        votes: [
            block.count_votes(rank % 3 == 0),
            block.any(value == 1).into(),
            block.all(rank == 0).into(),
        ],
        run: [run.end.into(), run.ballast[18].into()],
    };
    out.iter_mut().for_each(|(_, element)| *element = results);
}

#[kernel]
pub fn float_reductions(block: &mut Block, values: &[f32], out: Global<f32>) {
    let (rank, value) = (block.rank(), values[block.rank()]);
    let (least, greatest) = (block.argmin(rank, value).0, block.argmax(rank, value).0);
    let results = [
        block.reduce(value, Sum),
        block.reduce(value, Min),
        block.reduce(value, Max),
        least as f32,
        greatest as f32,
    ];
    if block.is_leader() {
        results.iter().enumerate().for_each(|(i, &result)| out.set(i, result));
    }
}

#[kernel]
pub fn warp_operations(block: &mut Block, mut out: Out<[u64; 12]>) {
    let rank = block.rank() as u64;
    let warp = block.warp();
    let results = [
        warp.shuffle(rank, 2),
        warp.shuffle(rank, 40),
        warp.shuffle_up(rank, 3),
        warp.shuffle_down(rank, 3),
        warp.shuffle_down(rank, 33),
        warp.shuffle_xor([0, 0, rank as u8], 5)[2].into(),
        warp.ballot(rank % 2 == 1).into(),
        warp.match_any(rank % 3).into(),
        u64::from(warp.any(rank % 32 == 4)) + 2 * u64::from(warp.all(rank % 32 < 4)),
        warp.reduce(rank, Sum),
        warp.argmin(rank as usize, -(rank as f64)).0 as u64,
        warp.argmax(rank as usize, rank / 2).0 as u64,
    ];
    out.iter_mut().for_each(|(_, element)| *element = results);
}
