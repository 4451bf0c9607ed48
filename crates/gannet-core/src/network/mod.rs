//! Finding attacks in packet captures and sensor logs.
