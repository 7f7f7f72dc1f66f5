use cuprim::Bug::{Deadlock, EndlessSpin, UnstartedBlock};
use cuprim::Grid;
use cuprim_test_kernels::gallery::progress as kernels;

use super::{gallery, twins as kernel};

const SOURCE: &str = include_str!("../../kernels/src/gallery/progress.rs");

gallery! {
    lock_order: Deadlock, |stream, kernel, _| {
        let mut count = stream.zeroed(1)?;
        stream.launch(kernel, Grid(4), (&mut stream.zeroed(2)?, &mut count))?;
        assert_eq!(stream.get(&count)?, 128);
    };
    lock_taken_twice: Deadlock, |stream, kernel, _| {
        let mut count = stream.zeroed(1)?;
        stream.launch(kernel, Grid(4), (&mut stream.zeroed(2)?, &mut count))?;
        assert_eq!(stream.get(&count)?, 128);
    };
    leaked_guard: Deadlock, |stream, kernel, _| {
        let mut count = stream.zeroed(1)?;
        stream.launch(kernel, Grid(4), (&mut stream.zeroed(1)?, &mut count))?;
        assert_eq!(stream.get(&count)?, 128);
    };
    missed_unlock: EndlessSpin, |stream, kernel, _| {
        let mut count = stream.zeroed(1)?;
        stream.launch(kernel, Grid(4), (&mut stream.zeroed(1)?, &mut count))?;
        assert_eq!(stream.get(&count)?, 128);
    };
    flag_behind_barrier: EndlessSpin, |stream, kernel, _| {
        let mut flag = stream.zeroed(1)?;
        stream.launch(kernel, Grid(1), (&mut flag,))?;
        assert_eq!(stream.get(&flag)?, 1);
    };
    wait_by_index: UnstartedBlock, |stream, kernel, _| {
        let mut chain = stream.zeroed(4)?;
        stream.launch(kernel, Grid(4), (&mut stream.zeroed(1)?, &mut chain))?;
        assert_eq!(stream.download(&chain)?, [1, 2, 3, 4]);
    };
    home_made_grid_barrier: UnstartedBlock, |stream, kernel, _| {
        let mut done = stream.zeroed(2)?;
        stream.launch(kernel, Grid(4), (&mut stream.zeroed(4)?, &mut done))?;
        assert_eq!(stream.download(&done)?, [4, 40]);
    };
}
