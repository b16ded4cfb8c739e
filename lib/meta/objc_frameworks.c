// Methods of Apple's classes that programs override. A file names its superclasses but not their methods, so without
// this an override of `layoutSubviews` that never calls `super` would look like any dynamic method.
#include "meta/objc_join.h"

#include "base/array.h"

typedef struct framework_class {
    const char *name, *superclass;
    const char *selectors; ///< Each has a space on both sides, and a class method's starts with +.
} framework_class;

static const framework_class classes[] = {
    {"NSObject", "",
     " init dealloc description debugDescription hash isEqual: copy mutableCopy class superclass self isProxy"
     " isKindOfClass: isMemberOfClass: conformsToProtocol: respondsToSelector: performSelector:"
     " performSelector:withObject: performSelector:withObject:withObject: methodForSelector: doesNotRecognizeSelector:"
     " forwardingTargetForSelector: finalize valueForKey: setValue:forKey: valueForKeyPath: setValue:forKeyPath:"
     " valueForUndefinedKey: setValue:forUndefinedKey: setNilValueForKey: setValuesForKeysWithDictionary:"
     " dictionaryWithValuesForKeys: validateValue:forKey:error: mutableArrayValueForKey: mutableSetValueForKey:"
     " observeValueForKeyPath:ofObject:change:context: addObserver:forKeyPath:options:context:"
     " removeObserver:forKeyPath: removeObserver:forKeyPath:context: willChangeValueForKey: didChangeValueForKey:"
     " observationInfo setObservationInfo: awakeFromNib prepareForInterfaceBuilder awakeAfterUsingCoder: classForCoder"
     " classForKeyedArchiver replacementObjectForCoder: className isAccessibilityElement setIsAccessibilityElement:"
     " +load +initialize +alloc +allocWithZone: +new +description +debugDescription +hash +superclass +version"
     " +resolveInstanceMethod: +resolveClassMethod: +instancesRespondToSelector: +conformsToProtocol:"
     " +isSubclassOfClass: +accessInstanceVariablesDirectly +automaticallyNotifiesObserversForKey:"
     " +keyPathsForValuesAffectingValueForKey: "},
    {"NSOperation", "NSObject",
     " start main cancel isCancelled isExecuting isFinished isReady isAsynchronous isConcurrent addDependency: "},
    {"NSThread", "NSObject", " start main cancel "},
    {"NSURLProtocol", "NSObject",
     " initWithRequest:cachedResponse:client: startLoading stopLoading +canInitWithRequest: +canInitWithTask:"
     " +canonicalRequestForRequest: +requestIsCacheEquivalent:toRequest: "},
    {"CALayer", "NSObject",
     " initWithLayer: initWithCoder: layoutSublayers display drawInContext: actionForKey: +needsDisplayForKey: "},
    {"UIResponder", "NSObject",
     " nextResponder canBecomeFirstResponder becomeFirstResponder canResignFirstResponder resignFirstResponder"
     " touchesBegan:withEvent: touchesMoved:withEvent: touchesEnded:withEvent: touchesCancelled:withEvent:"
     " pressesBegan:withEvent: pressesEnded:withEvent: motionBegan:withEvent: motionEnded:withEvent: keyCommands"
     " canPerformAction:withSender: inputView inputAccessoryView undoManager buildMenuWithBuilder: "},
    {"UIView", "UIResponder",
     " initWithFrame: initWithCoder: layoutSubviews drawRect: frame setFrame: bounds setBounds: center setCenter:"
     " isHidden setHidden: alpha setAlpha: backgroundColor setBackgroundColor: tintColor setTintColor: transform"
     " setTransform: intrinsicContentSize invalidateIntrinsicContentSize sizeThatFits: sizeToFit updateConstraints"
     " setNeedsLayout layoutIfNeeded setNeedsDisplay addSubview: insertSubview:atIndex: removeFromSuperview"
     " didAddSubview: willRemoveSubview: willMoveToSuperview: didMoveToSuperview willMoveToWindow: didMoveToWindow"
     " hitTest:withEvent: pointInside:withEvent: tintColorDidChange safeAreaInsets safeAreaInsetsDidChange"
     " layoutMarginsDidChange traitCollectionDidChange: gestureRecognizerShouldBegin: systemLayoutSizeFittingSize:"
     " +layerClass +requiresConstraintBasedLayout "},
    {"UIControl", "UIView",
     " isEnabled setEnabled: isSelected setSelected: isHighlighted setHighlighted: beginTrackingWithTouch:withEvent:"
     " continueTrackingWithTouch:withEvent: endTrackingWithTouch:withEvent: cancelTrackingWithEvent: "},
    {"UIButton", "UIControl", " setTitle:forState: setImage:forState: updateConfiguration "},
    {"UITextField", "UIControl", " text setText: textRectForBounds: editingRectForBounds: placeholderRectForBounds: "},
    {"UILabel", "UIView", " text setText: drawTextInRect: textRectForBounds:limitedToNumberOfLines: "},
    {"UIImageView", "UIView", " initWithImage: image setImage: "},
    {"UIStackView", "UIView", " addArrangedSubview: "},
    {"UIWindow", "UIView", " initWithWindowScene: sendEvent: makeKeyAndVisible "},
    {"UIScrollView", "UIView", " contentOffset setContentOffset: contentSize setContentSize: "},
    {"UITextView", "UIScrollView", " initWithFrame:textContainer: text setText: "},
    {"UITableView", "UIScrollView", " initWithFrame:style: reloadData "},
    {"UICollectionView", "UIScrollView", " initWithFrame:collectionViewLayout: reloadData "},
    {"UITableViewCell", "UIView",
     " initWithStyle:reuseIdentifier: prepareForReuse setSelected:animated: setHighlighted:animated: "},
    {"UICollectionReusableView", "UIView", " prepareForReuse preferredLayoutAttributesFittingAttributes: "},
    {"UICollectionViewCell", "UICollectionReusableView", " isSelected setSelected: isHighlighted setHighlighted: "},
    {"UIViewController", "UIResponder",
     " initWithNibName:bundle: initWithCoder: loadView viewDidLoad viewWillAppear: viewIsAppearing: viewDidAppear:"
     " viewWillDisappear: viewDidDisappear: viewWillLayoutSubviews viewDidLayoutSubviews updateViewConstraints"
     " viewSafeAreaInsetsDidChange viewWillTransitionToSize:withTransitionCoordinator: traitCollectionDidChange:"
     " didReceiveMemoryWarning prepareForSegue:sender: willMoveToParentViewController: didMoveToParentViewController:"
     " preferredStatusBarStyle prefersStatusBarHidden supportedInterfaceOrientations shouldAutorotate"
     " setEditing:animated: presentViewController:animated:completion: dismissViewControllerAnimated:completion: "},
    {"UINavigationController", "UIViewController", " initWithRootViewController: pushViewController:animated: "},
    {"UITabBarController", "UIViewController", " setViewControllers:animated: "},
    {"UITableViewController", "UIViewController",
     " initWithStyle: numberOfSectionsInTableView: tableView:numberOfRowsInSection: tableView:cellForRowAtIndexPath:"
     " tableView:didSelectRowAtIndexPath: "},
    {"UIGestureRecognizer", "NSObject",
     " initWithTarget:action: reset touchesBegan:withEvent: touchesMoved:withEvent: touchesEnded:withEvent:"
     " touchesCancelled:withEvent: "},
    {"NSResponder", "NSObject",
     " initWithCoder: acceptsFirstResponder becomeFirstResponder resignFirstResponder mouseDown: mouseUp: mouseMoved:"
     " mouseDragged: mouseEntered: mouseExited: rightMouseDown: scrollWheel: keyDown: keyUp: flagsChanged: "},
    {"NSView", "NSResponder",
     " initWithFrame: drawRect: layout updateLayer wantsUpdateLayer isFlipped isOpaque hitTest: intrinsicContentSize"
     " updateConstraints updateTrackingAreas viewDidMoveToWindow viewDidMoveToSuperview setFrameSize: "},
    {"NSViewController", "NSResponder",
     " initWithNibName:bundle: loadView viewDidLoad viewWillAppear viewDidAppear viewWillDisappear viewDidDisappear"
     " viewWillLayout viewDidLayout "},
    {"NSWindow", "NSResponder", " canBecomeKeyWindow canBecomeMainWindow sendEvent: close "},
    {"NSWindowController", "NSResponder", " initWithWindow: windowDidLoad showWindow: "},
};

static const framework_class *class_named(const char *name) {
    for (size_t i = 0; i < TL_COUNT(classes); i++)
        if (strcmp(classes[i].name, name) == 0)
            return &classes[i];
    return NULL;
}

static bool lists(const framework_class *cls, const char *selector, bool is_class_method) {
    const size_t length = strlen(selector);
    for (const char *word = cls->selectors + 1; *word; word = strchr(word, ' ') + 1)
        if ((*word == '+') == is_class_method && strncmp(word + is_class_method, selector, length) == 0 &&
            word[is_class_method + length] == ' ')
            return true;
    return false;
}

static const framework_class *nearest_class(const char *name) {
    static const char *const endings[][2] = {{"ViewController", "UIViewController"}, {"View", "UIView"}};
    const framework_class *cls = class_named(name);
    const size_t length = strlen(name);
    for (size_t i = 0; i < TL_COUNT(endings) && !cls; i++)
        if (length > strlen(endings[i][0]) && strcmp(name + length - strlen(endings[i][0]), endings[i][0]) == 0)
            cls = class_named(endings[i][1]);
    return cls ? cls : class_named("NSObject");
}

bool tl_objc_framework_has(const char *name, const char *selector, bool is_class_method) {
    for (const framework_class *cls = nearest_class(name); cls; cls = class_named(cls->superclass))
        if (lists(cls, selector, is_class_method))
            return true;
    return false;
}

// UIKit adds a large family of accessibility methods to NSObject.
bool tl_objc_framework_is_complete(const char *name, const char *selector) {
    return strcmp(name, "NSObject") == 0 && !strstr(selector, "ccessibility");
}
