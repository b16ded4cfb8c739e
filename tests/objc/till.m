// A library that a Swift program calls, and with -DPATCH a hook class for it.
#include "foundation.h"

@interface Till : NSObject
- (long)price:(long)count rate:(double)rate;
- (long)tax;
@end

#ifdef PATCH

@interface Generous : Till
@end

@implementation Generous
- (long)price:(long)count rate:(double)rate {
    return [super price:count rate:rate] - 1;
}
@end

#else

@implementation Till
- (long)price:(long)count rate:(double)rate {
    return (long)(count * rate) + [self tax];
}
- (long)tax {
    return -2;
}
@end

long checkout(void) {
    Till *till = [Till new];
    const long price = [till price:4 rate:2.5];
    [till release];
    return price;
}

#endif
