//! Sending a node's rows to its children.

use std::cell::RefCell;

/// Fewer rows than this are not worth sharing between threads.
const SHARED_ROWS: usize = 1 << 13;

thread_local!(static RIGHT_ROWS: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) });

/// Moves the rows that go left to the front and returns their number. Runs of rising row numbers
/// survive, which keeps later reads close together in memory.
pub(super) fn partition(rows: &mut [u32], bins: &[u8], goes_right: &[bool; 256], threads: usize) -> usize {
    if threads > 1 && rows.len() > SHARED_ROWS {
        let (first, second) = rows.split_at_mut(rows.len() * (threads / 2) / threads);
        let (first_left, second_left) = rayon::join(
            || partition(first, bins, goes_right, threads / 2),
            || partition(second, bins, goes_right, threads - threads / 2),
        );
        let misplaced = (first.len() - first_left).min(second_left);
        first[first_left..][..misplaced].swap_with_slice(&mut second[second_left - misplaced..second_left]);
        return first_left + second_left;
    }
    RIGHT_ROWS.with_borrow_mut(|right_rows| {
        if right_rows.len() < rows.len() {
            right_rows.resize(rows.len(), 0);
        }
        let right_rows = &mut right_rows[..rows.len()];
        let mut right = 0;
        // Writing to both sides and advancing one avoids a branch that cannot be predicted.
        for position in 0..rows.len() {
            let row = rows[position];
            rows[position - right] = row;
            right_rows[right] = row;
            right += usize::from(goes_right[usize::from(bins[row as usize])]);
        }
        let left = rows.len() - right;
        rows[left..].copy_from_slice(&right_rows[..right]);
        left
    })
}
