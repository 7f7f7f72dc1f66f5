use cuprim_device::prelude::*;

use crate::launch::Wide;

/// One warp, so exactly 16 static bytes. Each instance has a shared-memory limit of its own.
#[kernel(block = 32, for(INSTANCE = [0, 1, 2, 3, 4, 5, 6]))]
pub fn touch_ends<const INSTANCE: usize>(
    block: &mut Block,
    bytes: Shared<u8>,
    total: GlobalSlot<u32>,
) {
    if block.is_leader() {
        bytes.set(0, 1);
        bytes.set(bytes.len() - 1, 2);
        total.atomic().fetch_add(u32::from(bytes.get(0) + bytes.get(bytes.len() - 1)));
    }
}

#[derive(Debug, Layout)]
pub struct Mixed<'a, S: BlockSpace> {
    pub ints: Span<'a, i32, S>,
    pub doubles: Span<'a, f64, S>,
    pub wide: Span<'a, Wide, S>,
}

#[derive(Debug, Layout)]
pub struct Nested<'a, S: BlockSpace> {
    pub flag: Slot<'a, u8, S>,
    pub inner: Mixed<'a, S>,
    pub sum: &'a BlockMutex<u64>,
    pub tail: Shared<'a, u16>,
}

#[kernel(for(S = [InShared, Spilled]))]
pub fn sum_nested<S: BlockSpace>(block: &mut Block, layout: Nested<S>, sums: Global<u64>) {
    let Nested { flag, inner: Mixed { ints, doubles, wide }, sum, tail } = layout;
    let index = block.index();
    block.batch(|batch| {
        batch.init(flag, 5);
        batch.sequence(ints, index as i32);
        batch.fill(doubles, 2.0);
        batch.fill(wide, Wide([1; 8]));
        batch.fill(tail, 3);
    });
    let mine = block.indices(ints.len()).map(|i| ints.get(i) as u64).sum::<u64>();
    *sum.lock(block) += mine;
    block.sync();
    if block.is_leader() {
        let rest = doubles.iter().sum::<f64>() as u64
            + wide.iter().map(|item| u64::from(item.0[7])).sum::<u64>()
            + tail.iter().map(u64::from).sum::<u64>();
        sums.set(index, *sum.lock(block) + rest + u64::from(flag.get()));
    }
}

#[allow(unsafe_code)]
fn address<T: cuprim_device::Pod>(span: Shared<T>) -> usize {
    // SAFETY: the pointer is never followed.
    unsafe { span.as_ptr() as usize }
}

#[kernel(block = 1)]
pub fn field_addresses(_: &mut Block, layout: Mixed<InShared>, addresses: Global<usize>) {
    addresses.set(0, address(layout.ints));
    addresses.set(1, address(layout.doubles));
    addresses.set(2, address(layout.wide));
}

#[kernel(block = 256)]
pub fn read_next_slot(block: &mut Block, slots: Shared<u32>, mut out: Out<u32>) {
    slots.set(block.rank(), block.rank() as u32);
    block.sync();
    if let Some(element) = out.first_mut() {
        *element = slots.get((block.rank() + 1) % 256);
    }
}

#[kernel(block = 1)]
pub fn span_methods(_: &mut Block, span: Global<u32>, out: Global<u32>) {
    let (front, back) = span.split_at(2);
    back.slice(1..=2).swap(0, 1);
    let results = [
        front.len() as u32,
        span.row(1, 3).iter().fold(0, |digits, digit| 10 * digits + digit),
        span.try_at(6).is_none().into(),
        span.slice(1..3).cast::<u64>().is_none().into(),
        span.slice(..3).cast::<u64>().is_none().into(),
        span.cast::<u8>().map_or(0, |bytes| bytes.get(4).into()),
    ];
    results.iter().enumerate().for_each(|(i, &result)| out.set(i, result));
}

#[kernel(block = 1)]
pub fn sum_span(_: &mut Block, span: Global<u32>, total: GlobalSlot<u32>) {
    total.set(span.iter().sum());
}
