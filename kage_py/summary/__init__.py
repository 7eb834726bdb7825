"""What a crawl tells its user: the result, what fills the queue, and the options that would change either."""
