// A program whose only region is in a library.
int ran_on_host(void);

int main(void) { return ran_on_host(); }
