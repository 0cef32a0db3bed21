"""Small helpers with no clinical meaning: files, frozen records, arrays, threads and phrases."""
