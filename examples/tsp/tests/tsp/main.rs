//! The example's tests. All run on the emulator.

mod command_line;
mod reader;
mod real_instances;
mod search;

/// The text of a file with these lines of `id x y`.
fn coordinate_file(metric: &str, cities: usize, lines: &str) -> String {
    format!(
        "NAME: sample\nTYPE: TSP\nDIMENSION: {cities}\nEDGE_WEIGHT_TYPE: {metric}\n\
         NODE_COORD_SECTION\n{lines}\nEOF\n"
    )
}

/// The text of a file with these weights.
fn matrix_file(format: &str, cities: usize, weights: &str) -> String {
    format!(
        "NAME: sample\nTYPE: TSP\nDIMENSION: {cities}\nEDGE_WEIGHT_TYPE: EXPLICIT\n\
         EDGE_WEIGHT_FORMAT: {format}\nEDGE_WEIGHT_SECTION\n{weights}\nEOF\n"
    )
}

/// A rectangle whose sides add up to 140, listed in an order that crosses itself.
fn rectangle() -> String {
    coordinate_file("EUC_2D", 4, "1 0 0\n2 40 30\n3 40 0\n4 0 30")
}

fn assert_visits_each_city_once(tour: &[u32], cities: usize) {
    let mut sorted = tour.to_vec();
    sorted.sort_unstable();
    assert_eq!(sorted, Vec::from_iter(0..cities as u32));
}
