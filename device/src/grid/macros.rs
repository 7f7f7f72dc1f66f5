//! The macros that compile device-wide algorithms for a crate's own types and functions.

/// Defines an associative operator, and compiles `reduce`, the scans and `segmented_reduce` for it.
///
/// The result is a `Pod` struct. Any fields are its parameters, which the body can name.
///
/// ```
/// cuprim_device::operator!(pub Saturating { ceiling: u32 } = |a: u32, b| (a + b).min(ceiling));
/// ```
#[macro_export]
macro_rules! operator {
    ($(#[$meta:meta])* $vis:vis $name:ident $({ $($field:ident: $type:ty),* $(,)? })? = |$left:ident: $item:ty, $right:ident $(: $same:ty)?| $body:expr) => {
        $crate::__function!($(#[$meta])* $vis $name $({ $($field: $type),* })?);

        impl $crate::Combine<$item> for $name {
            #[inline(always)]
            fn combine(&self, $left: $item, $right: $item) -> $item {
                $(let Self { $($field),* } = *self;)?
                $body
            }
        }

        $crate::algorithms!(operator($item, $name));
    };
}

/// Defines a predicate, and compiles `count`, `any`, `all`, `select` and `partition` for it. Its
/// form is that of [`operator!`].
///
/// ```
/// cuprim_device::predicate!(pub Within { low: f32, high: f32 } = |x: f32| low <= x && x < high);
/// ```
#[macro_export]
macro_rules! predicate {
    ($(#[$meta:meta])* $vis:vis $name:ident $({ $($field:ident: $type:ty),* $(,)? })? = |$input:ident: $item:ty| $body:expr) => {
        $crate::__function!($(#[$meta])* $vis $name $({ $($field: $type),* })?);

        impl $crate::Predicate<$item> for $name {
            #[inline(always)]
            fn test(&self, $input: $item) -> bool {
                $(let Self { $($field),* } = *self;)?
                $body
            }
        }

        $crate::algorithms!(predicate($item, $name));
    };
}

/// Defines a transform and compiles `map` for it, and `map_reduce` with each operator listed. Its
/// form is that of [`operator!`].
///
/// ```
/// # use cuprim_device::{Max, Sum};
/// cuprim_device::transform!(pub Excess { capacity: f32 } = |load: f32| -> f32 { (load - capacity).max(0.0) }, reduce = [Sum, Max]);
/// ```
#[macro_export]
macro_rules! transform {
    ($(#[$meta:meta])* $vis:vis $name:ident $({ $($field:ident: $type:ty),* $(,)? })? = |$input:ident: $item:ty| -> $output:ty $body:block $(, reduce = [$($op:ty),*])?) => {
        $crate::__function!($(#[$meta])* $vis $name $({ $($field: $type),* })?);

        impl $crate::Transform<$item> for $name {
            type Output = $output;

            #[inline(always)]
            fn apply(&self, $input: $item) -> $output {
                $(let Self { $($field),* } = *self;)?
                $body
            }
        }

        $crate::algorithms!(transform($item, $name) $($(, map_reduce($item, $name, $op))*)?);
    };
}

/// Compiles device-wide algorithms for types and functions that are already defined.
///
/// | Entry | Needs | Gives |
/// |---|---|---|
/// | `keys(T)` | [`Key`](crate::Key) | `min`, `max`, `argmin`, `argmax`, the sorts, top-k |
/// | `operator(T, O)` | [`Combine`](crate::Combine), `Pod` | `reduce`, the scans, `segmented_reduce` |
/// | `predicate(T, P)` | [`Predicate`](crate::Predicate) | `count`, `any`, `all`, `select`, `partition` |
/// | `transform(T, F)` | [`Transform`](crate::Transform) | `map` |
/// | `map_reduce(T, F, O)` | both of those | `map_reduce` |
///
/// A program should compile each entry once, or the host's calls cannot tell which to use.
///
/// ```
/// cuprim_device::algorithms!(keys(i16), operator(i16, cuprim_device::Sum));
/// ```
#[macro_export]
macro_rules! algorithms {
    ($($entry:ident($($argument:ty),*)),* $(,)?) => {
        const _: () = {
            #[derive(Debug)]
            pub enum Home {}

            $($crate::__instantiate!(Home, $entry($($argument),*));)*
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __function {
    ($(#[$meta:meta])* $vis:vis $name:ident $({ $($field:ident: $type:ty),* })?) => {
        $crate::__function!(@define $(#[$meta])* $vis $name [$({ $(#[doc = "A parameter."] pub $field: $type),* })?]);
    };
    (@define $(#[$meta:meta])* $vis:vis $name:ident []) => {
        $crate::__function!(@define $(#[$meta])* $vis $name [;]);
    };
    (@define $(#[$meta:meta])* $vis:vis $name:ident [$body:tt]) => {
        $(#[$meta])*
        // Packed, so that parameters of any types leave no padding.
        #[derive(Clone, Copy, Debug, $crate::Pod, $crate::Zeroable)]
        #[bytemuck(crate = "::cuprim_device::abi::bytemuck")]
        #[repr(C, packed)]
        $vis struct $name $body
    };
}

/// Defines an entry's kernels, and implements the trait through which the host finds them.
#[doc(hidden)]
#[macro_export]
macro_rules! __instantiate {
    ($home:ty, reduction($item:ty, $reduction:ty)) => {
        const _: () = {
            use $crate::grid::reductions::Reduction;
            use $crate::grid::{Report, instances, reduce};

            #[$crate::kernel(block = reduce::THREADS, min_blocks = reduce::resident::<__T, __R>(), for(__T = [$item], __R = [$reduction]))]
            fn reduce_all<__T: $crate::Pod, __R: Reduction<__T>>(
                block: &mut $crate::Block,
                reduction: __R,
                input: &[__T],
                paired: &[__T],
                count: &[usize],
                finishing: u32,
                partials: $crate::Global<u32>,
                output: $crate::GlobalSlot<<__R as Reduction<__T>>::Output>,
                status: Report,
            ) {
                reduce::run(block, reduction, input, paired, count, finishing, partials, output, status);
            }

            impl instances::Reducible<$reduction, $home> for $item {
                #[inline]
                fn reduce_kernel() -> instances::ReduceKernel<Self, $reduction> {
                    $crate::Kernel::of(reduce_all::<$item, $reduction>)
                }
            }
        };
    };

    ($home:ty, map_reduce($item:ty, $transform:ty, $op:ty)) => {
        $crate::__instantiate!($home, reduction($item, $crate::grid::reductions::Fold<$transform, $op>));
    };

    ($home:ty, operator($item:ty, $op:ty)) => {
        $crate::__instantiate!($home, map_reduce($item, $crate::grid::reductions::Identity, $op));
        const _: () = {
            use $crate::grid::{IndexFormat, Report, instances, scan, segmented};

            #[$crate::kernel(block = scan::THREADS, min_blocks = 5, for(__T = [$item], __O = [$op]))]
            fn scan_all<__T: $crate::Pod, __O: $crate::Combine<__T> + $crate::Pod>(
                block: &mut $crate::Block,
                op: __O,
                input: &[__T],
                count: &[usize],
                exclusive: u32,
                initial: __T,
                reach: scan::Reach,
                output: $crate::Global<__T>,
                staged: $crate::Shared<__T>,
                state: $crate::Global<u64>,
                status: Report,
            ) {
                scan::run(block, op, input, count, exclusive, initial, reach, output, staged, state, status);
            }

            #[$crate::kernel(block = segmented::THREADS, min_blocks = 5, for(__T = [$item], __O = [$op]))]
            fn reduce_segments<__T: $crate::Pod, __O: $crate::Combine<__T> + $crate::Pod>(
                block: &mut $crate::Block,
                op: __O,
                input: &[__T],
                count: &[usize],
                offsets: &[u32],
                format: IndexFormat,
                empty: __T,
                finishing: u32,
                output: $crate::Global<__T>,
                heads: $crate::Global<__T>,
                unfinished: $crate::Global<usize>,
                staged: $crate::Shared<__T>,
                status: Report,
            ) {
                segmented::run(
                    block, op, input, count, offsets, format, empty, finishing, output, heads, unfinished, staged, status,
                );
            }

            impl instances::Combinable<$op, $home> for $item {
                #[inline]
                fn scan_kernel() -> instances::ScanKernel<Self, $op> {
                    $crate::Kernel::of(scan_all::<$item, $op>)
                }

                #[inline]
                fn segmented_kernel() -> instances::SegmentedKernel<Self, $op> {
                    $crate::Kernel::of(reduce_segments::<$item, $op>)
                }
            }
        };
    };

    ($home:ty, predicate($item:ty, $predicate:ty)) => {
        $crate::__instantiate!($home, reduction($item, $crate::grid::reductions::Tally<$predicate>));
        const _: () = {
            use $crate::grid::{Report, instances, select};

            #[$crate::kernel(block = select::THREADS, min_blocks = 4, for(__T = [$item], __P = [$predicate]))]
            fn select_all<__T: $crate::Pod, __P: $crate::Predicate<__T>>(
                block: &mut $crate::Block,
                predicate: __P,
                input: &[__T],
                count: &[usize],
                reach: select::Reach,
                selected: $crate::Global<__T>,
                selected_count: $crate::GlobalSlot<usize>,
                rejected: $crate::Global<__T>,
                rejected_count: $crate::Global<usize>,
                staged: $crate::Shared<__T>,
                state: $crate::Global<u64>,
                status: Report,
            ) {
                select::run(
                    block, predicate, input, count, reach, selected, selected_count, rejected, rejected_count, staged, state, status,
                );
            }

            impl instances::Selectable<$predicate, $home> for $item {
                #[inline]
                fn select_kernel() -> instances::SelectKernel<Self, $predicate> {
                    $crate::Kernel::of(select_all::<$item, $predicate>)
                }
            }
        };
    };

    ($home:ty, transform($item:ty, $transform:ty)) => {
        const _: () = {
            use $crate::grid::{Report, instances, map};

            #[$crate::kernel(block = map::THREADS, for(__T = [$item], __F = [$transform]))]
            fn map_all<__T: $crate::Pod, __F: $crate::Transform<__T>>(
                block: &mut $crate::Block,
                function: __F,
                input: &[__T],
                count: &[usize],
                output: $crate::Global<<__F as $crate::Transform<__T>>::Output>,
                status: Report,
            ) {
                map::transform(block, function, input, count, output, status);
            }

            impl instances::Mappable<$transform, $home> for $item {
                #[inline]
                fn map_kernel() -> instances::MapKernel<Self, $transform> {
                    $crate::Kernel::of(map_all::<$item, $transform>)
                }
            }
        };
    };

    ($home:ty, keys($key:ty)) => {
        $crate::__instantiate!($home, reduction($key, $crate::grid::reductions::Least));
        $crate::__instantiate!($home, reduction($key, $crate::grid::reductions::Greatest));
        const _: () = {
            use $crate::grid::{Report, instances, sort, top_k};

            #[$crate::kernel(block = sort::THREADS, for(__K = [$key]))]
            fn count_digits<__K: $crate::Key>(
                block: &mut $crate::Block,
                keys: &[__K],
                count: &[usize],
                descending: u32,
                bins: $crate::Shared<u32>,
                state: $crate::Global<u64>,
                status: Report,
            ) {
                sort::count_digits(block, keys, count, descending, bins, state, status);
            }

            $crate::__instantiate!(@pass sort_keys, $key, [u32], false);
            $crate::__instantiate!(@pass sort_pairs, $key, [u32, u64, u8], true);

            #[$crate::kernel(block = top_k::WARP_KERNEL_THREADS, min_blocks = 16, for(__K = [$key]))]
            fn top_k_by_warp<__K: $crate::Key>(
                block: &mut $crate::Block,
                keys: &[__K],
                row_len: usize,
                k: u32,
                descending: u32,
                best_keys: $crate::Global<__K>,
                best_indices: $crate::Global<u32>,
            ) {
                top_k::by_warp(block, keys, row_len, k, descending, best_keys, best_indices);
            }

            #[$crate::kernel(block = __N, min_blocks = 1024 / __N, for(__K = [$key], __N = [{ top_k::NARROW }, { top_k::WIDE }]))]
            fn top_k_by_block<__K: $crate::Key, const __N: usize>(
                block: &mut $crate::Block,
                plan: top_k::Plan,
                keys: &[__K],
                sources: &[u32],
                count: &[usize],
                best_keys: $crate::Global<__K>,
                best_indices: $crate::Global<u32>,
                next_count: $crate::Global<usize>,
                scratch: $crate::Shared<u128>,
                status: Report,
            ) {
                top_k::by_block(block, plan, keys, sources, count, best_keys, best_indices, next_count, scratch, status);
            }

            impl instances::Sortable<$home> for $key {
                #[inline]
                fn histogram_kernel() -> instances::HistogramKernel<Self> {
                    $crate::Kernel::of(count_digits::<$key>)
                }

                #[inline]
                fn pass_kernels() -> instances::PassKernels<Self> {
                    instances::PassKernels {
                        keys: $crate::Kernel::of(sort_keys::<$key, u32>),
                        narrow: $crate::Kernel::of(sort_pairs::<$key, u32>),
                        wide: $crate::Kernel::of(sort_pairs::<$key, u64>),
                        bytes: $crate::Kernel::of(sort_pairs::<$key, u8>),
                    }
                }

                #[inline]
                fn warp_top_k_kernel() -> instances::WarpTopKKernel<Self> {
                    $crate::Kernel::of(top_k_by_warp::<$key>)
                }

                #[inline]
                fn block_top_k_kernel(threads: usize) -> instances::BlockTopKKernel<Self> {
                    if threads == top_k::NARROW {
                        $crate::Kernel::of(top_k_by_block::<$key, { top_k::NARROW }>)
                    } else {
                        $crate::Kernel::of(top_k_by_block::<$key, { top_k::WIDE }>)
                    }
                }
            }
        };
    };

    (@pass $name:ident, $key:ty, [$($value:ty),*], $pairs:literal) => {
        #[$crate::kernel(block = sort::THREADS, min_blocks = sort::Shape::of::<__K, __V>($pairs).resident, for(__K = [$key], __V = [$($value),*]))]
        fn $name<__K: $crate::Key, __V: $crate::Pod>(
            block: &mut $crate::Block,
            pass: sort::Pass,
            keys: &[__K],
            values: &[__V],
            count: &[usize],
            sorted_keys: $crate::Global<__K>,
            sorted_values: $crate::Global<__V>,
            staging: sort::Staging<__K>,
            state: $crate::Global<u64>,
            status: Report,
        ) {
            sort::pass::<__K, __V, $pairs>(block, pass, keys, values, count, sorted_keys, sorted_values, staging, state, status);
        }
    };
}
